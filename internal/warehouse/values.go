package warehouse

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/mapping"
	"github.com/tidemark-dev/tidemark/internal/schema"
)

// maxRestarts is more than the times that a target can raise its memory limit.
const maxRestarts = 20

// Values passes the real values of each selected row, as canonical text, to one of the readers that begin returns.
// Those may run side by side. If the read has to start again, it calls begin again.
func (r *Replica) Values(ctx context.Context, s Selection, begin func() ([]RowReader, error)) error {
	where, args := r.where(s)
	texts, from := r.texts(r.layout.Columns), r.table.String()+" AS r WHERE "+where
	return restarting(func() error {
		readers, err := begin()
		if err != nil {
			return err
		}
		for i := range readers {
			readers[i] = r.canonically(readers[i])
		}
		return r.stream(ctx, texts, from, args, readers...)
	})
}

// restarting repeats a read that the target's recovery has ended.
func restarting(read func() error) error {
	for restarts := 0; ; restarts++ {
		if err := read(); !errors.Is(err, ErrRecovered) || restarts == maxRestarts {
			return err
		}
	}
}

// stream is Streamer.Stream on any target.
func (r *Replica) stream(ctx context.Context, texts, from string, args []string, readers ...RowReader) error {
	return r.Use(ctx, func(session Session) error {
		if streamer, ok := session.(Streamer); ok {
			return streamer.Stream(ctx, texts, from, args, readers)
		}
		return session.Query(ctx, "SELECT "+texts+" FROM "+from, args, readers[0])
	})
}

// ValuesOf calls each with the values of the selected rows that have one of the keys.
func (r *Replica) ValuesOf(ctx context.Context, s Selection, keys []schema.Key, each func(cells [][]byte) error) error {
	where, args := r.where(s)
	return r.eachKeyList(keys, func(list keyList) error {
		statement := fmt.Sprintf("SELECT %s FROM %s AS r, %s WHERE %s AND %s", r.texts(r.layout.Columns), r.table, list.from, list.on("r"), where)
		return r.query(ctx, statement, append([]string{list.arg}, args...), r.canonically(each))
	})
}

func (r *Replica) canonically(each RowReader) RowReader {
	speller := mapping.NewSpeller(r.layout.Columns)
	return func(row [][]byte) error { return each(speller.Spell(row)) }
}
