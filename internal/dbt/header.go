package dbt

import (
	"bytes"
	"crypto/sha256"
	"fmt"
)

// header is the file's first line. Its checksum shows later whether anybody has edited the rest.
func header(body []byte) []byte {
	sum := sha256.Sum256(body)
	return fmt.Appendf(nil, "# Written by `tidemark dbt-sources`, which will not replace this file once it is edited. Checksum: %x\n", sum[:8])
}

// IsUnedited reports whether a file is as Render made it, apart from the line ends that git may have changed.
func IsUnedited(file []byte) bool {
	file = bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))
	_, body, _ := bytes.Cut(file, []byte("\n"))
	return bytes.HasPrefix(file, header(body))
}
