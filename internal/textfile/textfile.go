// Package textfile reads the text files that people make, however their editor or shell saved them.
package textfile

import (
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns text that begins with a byte order mark into UTF-8 without one. Other bytes stay as they are.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Bad UTF-16 becomes U+FFFD, and is no error.
	return text
}

// Read is os.ReadFile and Decode.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return Decode(data), err
}
