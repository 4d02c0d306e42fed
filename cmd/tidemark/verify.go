package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tidemark-dev/tidemark/internal/fault"
	"github.com/tidemark-dev/tidemark/internal/folder"
	"github.com/tidemark-dev/tidemark/internal/signing"
	"github.com/tidemark-dev/tidemark/internal/verify"
	"github.com/tidemark-dev/tidemark/internal/words"
)

func verifyCommand(a *app) *cobra.Command {
	var signersFile string
	c := a.reporting(&cobra.Command{
		Use:   "verify PATH...",
		Short: "Check the files of closes, with no config, database or network",
		Long: `Check the hashes, arithmetic, chain and signatures of closes, and that their pages and CSV files say what the
evidence says. A PATH is the folder of all closes, a period's folder, or a close's file. Exits 4 on any fault.`,
		Example: "  tidemark verify closes/2026-03 --signers allowed_signers",
		Args:    pathFirst,
	}, func(_ context.Context, paths []string) error {
		signers, err := readSigners(signersFile)
		if err != nil {
			return err
		}
		result, err := verify.Paths(paths, signers)
		if signers != nil {
			err = cmp.Or(refuseSignersAmongEvidence(signersFile, paths, result), err)
		}
		if err != nil {
			return err
		}
		if a.json {
			err = printJSON(a, result)
		} else {
			a.print(describeVerification(result))
		}
		if err == nil && len(result.Faults) > 0 {
			return exitDifferent
		}
		return err
	})
	c.ValidArgsFunction = nil
	c.Flags().StringVar(&signersFile, "signers", "", "require that each signature's key is in this allowed_signers `FILE`")
	return c
}

func readSigners(file string) (*signing.Signers, error) {
	if file == "" {
		return nil, nil
	}
	signers, err := signing.ReadSigners(file)
	if err != nil {
		return nil, fault.Wrap(fault.Usage, err, "give --signers a file in the format of OpenSSH's allowed_signers")
	}
	return signers, nil
}

// refuseSignersAmongEvidence is needed because whoever could edit the evidence could also list a key of their own there.
func refuseSignersAmongEvidence(file string, paths []string, checked verify.Result) error {
	dirs := slices.Clone(paths)
	for _, c := range checked.Closes {
		dirs = append(dirs, filepath.Dir(c.File), filepath.Dir(folder.Resolve(c.File)))
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if folder.Contains(dir, file) {
			return usage(file+" is in the folder of the evidence, so it cannot vouch for that evidence",
				"get the signers' public keys from them by another way, and keep that file outside "+folder.Resolve(dir))
		}
	}
	return nil
}

func describeVerification(r verify.Result) string {
	var lines []string
	for _, c := range r.Closes {
		verdict := "says that the replica matched"
		if !c.Matched {
			verdict = "says that the replica DID NOT MATCH"
		}
		lines = append(lines, fmt.Sprintf("%s: %s, revision %d, %s", c.Table, c.Period, c.Revision, verdict), "  evidence "+c.Hash)
		for _, s := range c.Signatures {
			proof := "a name alone, which nothing verifies"
			if s.Listed {
				proof = "the listed key " + s.Key
			} else if s.Key != "" {
				proof = "the key " + s.Key + "; give --signers to check whose it is"
			}
			lines = append(lines, fmt.Sprintf("  signed by %s at %s, with %s", s.Name, words.Instant(s.At), proof))
		}
		if len(c.Signatures) == 0 {
			lines = append(lines, "  no valid signature, so only a copy of that hash from elsewhere can show that it is the original")
		}
	}
	for _, note := range r.Notes {
		lines = append(lines, "note: "+note.File+": "+note.Text)
	}
	for _, f := range r.Faults {
		lines = append(lines, "FAULT: "+f.File+": "+f.Text)
	}
	if n := int64(len(r.Faults)); n > 0 {
		lines = append(lines, words.Plural(n, "fault")+": do not rely on these files")
	} else {
		lines = append(lines, "no fault in "+words.Plural(int64(len(r.Closes)), "close"))
	}
	// Text from the files must not add lines or move the cursor.
	for i, line := range lines {
		lines[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return unicode.ReplacementChar
			}
			return r
		}, line)
	}
	return strings.Join(lines, "\n")
}
