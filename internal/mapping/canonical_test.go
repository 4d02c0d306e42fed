package mapping

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// spellings has, for each value, its canonical text and then what PostgreSQL or a target may print.
var spellings = map[schema.Kind][][]string{
	schema.Int64:   {{"100", "100.000"}, {"0", "-0"}},
	schema.Decimal: {{"-100.5", "-100.500"}, {"0.05", ".050"}, {"-0.5", "-.5"}, {"0", "0.00", "-0.00", ".000"}},
	schema.Bool:    {{"true", "t", "TRUE"}, {"false", "f", "FALSE"}},
	schema.Float32: {{"0.10000000149011612", "0.1", "+1.0000000149011612E-001"}, {"7.038530691851209e-26", "7.038531e-26"}},
	schema.Float64: {
		{"1234567", "1.234567e+06", " +1.2345670000000000E+006", "1234567.0"}, {"1e+21", "1000000000000000000000"},
		{"0", "-0", "-0.0"}, {"NaN", "nan", "-nan"}, {"inf", "Infinity"}, {"-inf", "-Infinity"},
	},
	schema.Text:        {{"1.50 "}},
	schema.Bytes:       {{"00ff5c", "00FF5C"}, {"0a23456789", "0A23456789"}, {"012345678a", "012345678A"}, {""}},
	schema.Time:        {{"10:20:30", "10:20:30.000000"}, {"00:00:00.01", "00:00:00.010000"}},
	schema.Timestamp:   {{"2020-10-10 10:10:10", "2020-10-10 10:10:10.000000"}},
	schema.TimestampTZ: {{"2020-10-10 10:10:00.5", "2020-10-10 10:10:00.5+00", "2020-10-10 10:10:00.500000+00:00"}},
	schema.JSON: {
		{`{"a":[1,{"x":null,"y":true}],"a b":"é/\n\u0001"}`, `{ "a b": "\u00E9\/\u000a\u0001", "a": [1.0, {"y": true, "x": null}] }`},
		{"[100,0.015,0,1.5e40,1e-38]", "[1.000000000000000e+02, 15E-3, -0.0e5, 15000000000000000000000000000000000000000, 0.1e-37]"},
		{`"🌊"`, `"\ud83c\udf0a"`},
	},
}

func spell(kind schema.Kind, text []byte) [][]byte {
	return NewSpeller([]schema.Column{{Type: schema.Type{Kind: kind}}}).Spell([][]byte{text})
}

func TestCanonical(t *testing.T) {
	buffer := make([]byte, 0, 256)
	for kind, values := range spellings {
		for _, texts := range values {
			for _, text := range texts {
				assert.Equal(t, "x"+texts[0], string(Canonical([]byte("x"), schema.Type{Kind: kind}, []byte(text))))
				assert.Equal(t, [][]byte{[]byte(texts[0])}, spell(kind, []byte(text)))
				if raw := []byte(text); kind != schema.JSON {
					assert.Zero(t, testing.AllocsPerRun(10, func() { Canonical(buffer, schema.Type{Kind: kind}, raw) }), text)
				}
			}
		}
	}
}

func TestFitsJSON(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, text := range []string{
		`{"a":{"a":1},"b":[{"a":1},{"a":2}]}`, strings.Repeat("9", 38), "0." + strings.Repeat("9", 37), "1" + strings.Repeat("0", 300),
		"1." + strings.Repeat("0", 50), "1.5e300", "5e-324", "0e999999999999999999999", `"\u0000"`, nested(1000),
	} {
		assert.True(t, FitsJSON([]byte(text)), text)
	}
	for _, text := range []string{
		`[{"b":1,"a":{},"b":1}]`, strings.Repeat("9", 39), "0." + strings.Repeat("9", 38), "9007199254740993e0", "1e309", "1e-400",
		`"\udf0a"`, `"\ud83cx"`, nested(1001), "", "01", "1.", "[1,]", `{"a":1,}`, "1 2", "nul", "\"\n\"", "[0:1]={1,2}",
	} {
		assert.False(t, FitsJSON([]byte(text)), text)
	}
}

func FuzzCanonical(f *testing.F) {
	for _, values := range spellings {
		for _, texts := range values {
			f.Add([]byte(texts[len(texts)-1]))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for kind := range spellings {
			require.Equal(t, string(Canonical(nil, schema.Type{Kind: kind}, text)), string(spell(kind, text)[0]))
		}
		if !FitsJSON(text) {
			return
		}
		canonical := canonicalJSON(nil, text)
		require.True(t, json.Valid(text))
		require.Equal(t, canonical, canonicalJSON(nil, canonical))
		if strings.ToValidUTF8(string(text), "") == string(text) {
			require.JSONEq(t, string(text), string(canonical))
		}
	})
}

func TestRoundedJSONMeetsWhatSnowflakePrints(t *testing.T) {
	for source, printed := range map[string]string{
		"6.5e-05": "6.499999999999999e-05", "1.2345678901234568e-05": "1.234567890123457e-05", "5e-324": "4.940656458412465e-324",
		"1.7976931348623157e308": "1.797693134862316e+308", "0.30000000000000004": "0.30000000000000004", "0e0": "0.000000000000000e+00",
	} {
		assert.Equal(t, string(canonicalJSON(nil, []byte(printed))), string(RoundedJSON(nil, []byte(source))), source)
	}
	assert.Equal(t, "0.000065", string(RoundedJSON(nil, []byte("6.5e-05"))), "as the first release spelt it")
}
