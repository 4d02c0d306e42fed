package schema

// Field is a column as the target reports it.
type Field struct {
	// Name is folded.
	Name string
	// Type is the widest type that the column holds exactly; its Kind is empty if there is none.
	Type Type
	// Declared is the target's own name for the type.
	Declared string
	// Length is the most characters of a text column, or zero if it holds all that the target allows.
	Length int
	// Collation, NotNull and HasDefault are reported by Snowflake only.
	Collation           string
	NotNull, HasDefault bool
}

// TooShort reports whether a text column must be made longer to take every value of a type.
func (f Field) TooShort(t Type) bool {
	const uuidLength = 36
	return f.Length > 0 && (t.Kind == Text || t.Kind == UUID && f.Length < uuidLength)
}

// Holds reports whether the column can hold every value of a type as it is.
func (f Field) Holds(t Type) bool {
	return f.Type.Holds(t) || f.Type.Kind == Text && t.Kind == UUID
}

// Widens reports whether the column can be changed to a type without losing what Tidemark put there.
// Snowflake keeps integers as NUMBER(38,0), of which a bigint fills only 19 digits.
func (f Field) Widens(t Type) bool {
	whole := Type{Kind: Decimal, Precision: 38}
	return t.Holds(f.Type) || f.Type == whole && t.Kind == Decimal
}
