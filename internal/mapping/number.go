package mapping

import (
	"bytes"
	"strconv"
)

// Number is an exact decimal: 0.Digits times ten to the power of Point.
type Number struct {
	Negative bool
	// Digits are characters, and neither start nor end with a zero. Zero has none.
	Digits []byte
	Point  int
}

// ScanNumber reads a number in JSON's grammar from the start of text, keeping its digits in buffer.
// It returns how many bytes it read, or zero if text starts with something else.
func ScanNumber(text, buffer []byte) (Number, int) {
	var n Number
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	whole, rest := cutDigits(rest)
	if len(whole) == 0 || len(whole) > 1 && whole[0] == '0' {
		return n, 0
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		if fraction, rest = cutDigits(rest[1:]); len(fraction) == 0 {
			return n, 0
		}
	}
	exponent, rest, valid := cutExponent(rest)
	if !valid {
		return n, 0
	}
	buffer = append(append(buffer[:0], whole...), fraction...)
	significant := bytes.TrimLeft(buffer, "0")
	n.Digits = append(buffer[:0], bytes.TrimRight(significant, "0")...)
	if len(n.Digits) > 0 {
		n.Negative, n.Point = negative, len(significant)-len(fraction)+exponent
	}
	return n, len(text) - len(rest)
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

func cutExponent(text []byte) (exponent int, rest []byte, valid bool) {
	if len(text) == 0 || text[0] != 'e' && text[0] != 'E' {
		return 0, text, true
	}
	rest, negative := bytes.CutPrefix(text[1:], []byte("-"))
	if !negative {
		rest = bytes.TrimPrefix(rest, []byte("+"))
	}
	digits, rest := cutDigits(rest)
	// No value is long enough for its digits to bring such an exponent back into any type's range.
	const beyondAnyType = 1 << 40
	for _, c := range digits {
		exponent = min(exponent*10+int(c-'0'), beyondAnyType)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, rest, len(digits) > 0
}

// Scale returns how many decimals the number needs.
func (n Number) Scale() int { return max(len(n.Digits)-n.Point, 0) }

func (n Number) fitsDecimal() bool {
	return n.Scale() <= maxScale && max(n.Point, 0)+n.Scale() <= maxPrecision
}

// fitsDouble reports whether the nearest double, printed as briefly as possible, is this number again.
func (n Number) fitsDouble() bool {
	const longestDouble = 17
	if len(n.Digits) > longestDouble {
		return false
	}
	var text, digits [48]byte
	f, err := strconv.ParseFloat(string(n.appendScientific(text[:0])), 64)
	back, _ := ScanNumber(strconv.AppendFloat(text[:0], f, 'e', -1, 64), digits[:0])
	return err == nil && back.Point == n.Point && bytes.Equal(back.Digits, n.Digits)
}

func (n Number) appendScientific(dst []byte) []byte {
	if len(n.Digits) == 0 {
		return append(dst, '0')
	}
	if n.Negative {
		dst = append(dst, '-')
	}
	dst = append(dst, n.Digits[0])
	if len(n.Digits) > 1 {
		dst = append(append(dst, '.'), n.Digits[1:]...)
	}
	return strconv.AppendInt(append(dst, 'e'), int64(n.Point-1), 10)
}

// Append writes the number in full if a decimal column could hold it, and else with an exponent.
func (n Number) Append(dst []byte) []byte {
	if len(n.Digits) == 0 || !n.fitsDecimal() {
		return n.appendScientific(dst)
	}
	const zeros = "00000000000000000000000000000000000000"
	if n.Negative {
		dst = append(dst, '-')
	}
	switch {
	case n.Point <= 0:
		return append(append(append(dst, "0."...), zeros[:-n.Point]...), n.Digits...)
	case n.Point >= len(n.Digits):
		return append(append(dst, n.Digits...), zeros[:n.Point-len(n.Digits)]...)
	default:
		return append(append(append(dst, n.Digits[:n.Point]...), '.'), n.Digits[n.Point:]...)
	}
}

func (w *jsonWalker) number() bool {
	n, length := ScanNumber(w.in[w.at:], w.scratch)
	if length == 0 {
		return false
	}
	written := w.in[w.at : w.at+length]
	w.at, w.scratch = w.at+length, n.Digits
	// Snowflake reads a number with an exponent as a double, however short it is.
	exact := n.fitsDecimal() && bytes.IndexByte(written, 'e') < 0 && bytes.IndexByte(written, 'E') < 0
	if !w.keep {
		w.lossy = w.lossy || !exact && !n.fitsDouble()
		return true
	}
	if !exact {
		n = n.asDouble(w.round)
	}
	w.out = n.Append(w.out)
	return true
}

// asDouble returns the shortest number that is the same double, after rounding that to 16 digits if asked.
// It reuses the number's digits.
func (n Number) asDouble(round bool) Number {
	var buffer [48]byte
	text := n.appendScientific(buffer[:0])
	f, err := strconv.ParseFloat(string(text), 64)
	if err == nil && round {
		text = strconv.AppendFloat(buffer[:0], f, 'e', 15, 64)
		f, err = strconv.ParseFloat(string(text), 64)
	}
	if err == nil && f != 0 { // Otherwise it is out of a double's range.
		text = strconv.AppendFloat(buffer[:0], f, 'e', -1, 64)
	}
	n, _ = ScanNumber(text, n.Digits)
	return n
}
