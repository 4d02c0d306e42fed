package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

var fieldName = regexp.MustCompile(`^[a-z_]+$`)

// DecodeObject reads one JSON object with known fields. It refuses a field that is repeated or in another letter
// case, since a person and a program could then read different values.
func DecodeObject[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return errors.New("text follows the JSON object")
	}
	decoder = json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token() // The text was decoded above.
		name, _ := token.(string)
		if seen[name] || !fieldName.MatchString(name) {
			return fmt.Errorf("the field %q is repeated or misspelt", name)
		}
		seen[name] = true
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}
