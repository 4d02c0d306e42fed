// Package saved gives a text as the programs of Windows save it.
package saved

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Ways returns the bytes of a text, with a byte order mark and CRLF, by the name of each encoding.
func Ways(text string) map[string]string {
	text = "\ufeff" + strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		little, big = binary.LittleEndian.AppendUint16(little, unit), binary.BigEndian.AppendUint16(big, unit)
	}
	return map[string]string{"UTF-8": text, "UTF-16LE": string(little), "UTF-16BE": string(big)}
}
