package schema

// Totals asks one side of a close to add up its rows. Each result row holds, as text: 1 if its rows
// are in the period and else 0, the By columns, the row count, and the sum of each Sum column.
type Totals struct {
	By, Sum []Column
	// Period is compared with From and To, which are canonical text; they are empty for no period.
	Period   Column
	From, To string
	// Zone is the one whose days make the periods. ColumnZone is set if Period is a timestamp without one.
	Zone, ColumnZone string
}

// SumType is the type of a column's sum.
func SumType(column Column) Type {
	return Type{Kind: Decimal, Precision: 38, Scale: column.Type.Scale}
}
