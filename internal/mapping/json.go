package mapping

import (
	"bytes"
	"slices"
	"sync"
)

// FitsJSON reports whether text is JSON that every target holds unchanged. Snowflake's VARIANT refuses
// duplicate keys and rounds long numbers, and DuckDB refuses half a surrogate pair.
func FitsJSON(text []byte) bool {
	if len(text) > MaxTextBytes {
		return false
	}
	w := jsonWalkers.Get().(*jsonWalker)
	defer w.release()
	return w.walk(text, false, false) && !w.lossy
}

func canonicalJSON(dst, text []byte) []byte { return appendJSON(dst, text, false) }

// RoundedJSON is Canonical for a document that goes to a target which prints a double with 16 digits.
func RoundedJSON(dst, text []byte) []byte { return appendJSON(dst, text, true) }

func appendJSON(dst, text []byte, round bool) []byte {
	w := jsonWalkers.Get().(*jsonWalker)
	defer w.release()
	if !w.walk(text, true, round) {
		return append(dst, text...)
	}
	return append(dst, w.out...)
}

var jsonWalkers = sync.Pool{New: func() any { return new(jsonWalker) }}

// jsonWalker validates a document and writes its canonical form, in buffers that it reuses.
type jsonWalker struct {
	in  []byte
	at  int
	out []byte
	// keep is false when only the verdict is wanted: out then holds just the keys of open objects.
	keep bool
	// round gives doubles 16 digits.
	round bool
	// lossy is set by valid JSON that a target would change or refuse.
	lossy bool
	// members is a stack, shared by the objects that are open.
	members []jsonMember
	scratch []byte
}

// jsonMember locates `"key":value` in out.
type jsonMember struct{ start, colon, end int }

func (w *jsonWalker) release() {
	const worthKeeping = 1 << 20
	if len(w.in) <= worthKeeping {
		w.in = nil
		jsonWalkers.Put(w)
	}
}

func (w *jsonWalker) walk(text []byte, keep, round bool) bool {
	*w = jsonWalker{in: text, keep: keep, round: round, out: w.out[:0], members: w.members[:0], scratch: w.scratch}
	if !w.value(0) {
		return false
	}
	w.peek()
	return w.at == len(text)
}

// peek skips whitespace and returns the next byte, or zero at the end.
func (w *jsonWalker) peek() byte {
	for ; w.at < len(w.in); w.at++ {
		if c := w.in[w.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take moves the punctuation mark c to the output, if it comes next.
func (w *jsonWalker) take(c byte) bool {
	if w.peek() != c {
		return false
	}
	w.at++
	w.out = append(w.out, c)
	return true
}

func (w *jsonWalker) value(depth int) bool {
	start := len(w.out)
	var valid bool
	switch w.peek() {
	case '{':
		valid = depth < maxJSONDepth && w.object(depth+1)
	case '[':
		valid = depth < maxJSONDepth && w.array(depth+1)
	case '"':
		valid = w.text()
	case 't':
		valid = w.word("true")
	case 'f':
		valid = w.word("false")
	case 'n':
		valid = w.word("null")
	default:
		valid = w.number()
	}
	if !w.keep {
		w.out = w.out[:start]
	}
	return valid
}

func (w *jsonWalker) word(word string) bool {
	if !bytes.HasPrefix(w.in[w.at:], []byte(word)) {
		return false
	}
	w.at += len(word)
	w.out = append(w.out, word...)
	return true
}

func (w *jsonWalker) array(depth int) bool {
	w.take('[')
	if w.take(']') {
		return true
	}
	for w.value(depth) {
		if !w.take(',') {
			return w.take(']')
		}
	}
	return false
}

func (w *jsonWalker) object(depth int) bool {
	w.take('{')
	if w.take('}') {
		return true
	}
	base := len(w.members)
	for more := true; more; more = w.take(',') {
		member := jsonMember{start: len(w.out)}
		if w.peek() != '"' || !w.text() {
			return false
		}
		member.colon = len(w.out)
		if !w.take(':') || !w.value(depth) {
			return false
		}
		member.end = len(w.out)
		w.members = append(w.members, member)
	}
	w.sort(w.members[base:])
	w.members = w.members[:base]
	return w.take('}')
}

// sort puts the members that end the output in the order of their keys, and notices duplicates.
func (w *jsonWalker) sort(members []jsonMember) {
	byKey := func(a, b jsonMember) int {
		return bytes.Compare(w.out[a.start+1:a.colon-1], w.out[b.start+1:b.colon-1])
	}
	start := members[0].start
	sorted := slices.IsSortedFunc(members, byKey)
	if !sorted {
		slices.SortFunc(members, byKey)
	}
	for i := 1; i < len(members); i++ {
		w.lossy = w.lossy || byKey(members[i-1], members[i]) == 0
	}
	if sorted || !w.keep {
		return
	}
	w.scratch = append(w.scratch[:0], w.out[start:]...)
	w.out = w.out[:start]
	for i, member := range members {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = append(w.out, w.scratch[member.start-start:member.end-start]...)
	}
}
