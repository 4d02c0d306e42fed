package warehouse

import "github.com/tidemark-dev/tidemark/internal/schema"

// Declaration is a table as Tidemark creates it. The layout's columns come first, in their order.
type Declaration struct {
	Name   Name
	Fields []schema.Field
}

// Declarations describes the replica and its history, without asking the target.
func (r *Replica) Declarations() (replica, history Declaration) {
	return Declaration{r.table, r.declared(r.fields())}, Declaration{r.history, r.declared(r.historyFields())}
}

func (s *Store) declared(fields []field) []schema.Field {
	declared := make([]schema.Field, len(fields))
	for i, f := range fields {
		declared[i] = schema.Field{Name: s.dialect.Fold(f.name), Type: f.typ, Declared: s.dialect.TypeName(f.typ)}
	}
	return declared
}

// StatusView names the view that says how far each replica is loaded.
func (s *Store) StatusView() Name { return s.name(statusViewName) }

// AuditTable names the audit trail.
func (s *Store) AuditTable() Name { return s.name(auditTable.name) }
