package warehouse

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidemark-dev/tidemark/internal/schema"
)

// maxRestarts is more than the times that a target can raise its memory limit.
const maxRestarts = 20

// Values calls each with the real values of the selected rows, as canonical text. If the read has to start
// again, it calls forget first.
func (r *Replica) Values(ctx context.Context, s Selection, forget func() error, each func(cells [][]byte) error) error {
	where, args := r.where(s)
	texts, from := r.texts(r.layout.Columns), r.table.String()+" AS r WHERE "+where
	for restarts := 0; ; restarts++ {
		err := r.Use(ctx, func(session Session) error {
			if streamer, ok := session.(Streamer); ok {
				return streamer.Stream(ctx, texts, from, args, r.canonically(each))
			}
			return session.Query(ctx, "SELECT "+texts+" FROM "+from, args, r.canonically(each))
		})
		if !errors.Is(err, ErrRecovered) || restarts == maxRestarts {
			return err
		}
		if err := forget(); err != nil {
			return err
		}
	}
}

// ValuesOf is Values for the selected rows that have one of the keys.
func (r *Replica) ValuesOf(ctx context.Context, s Selection, keys []schema.Key, each func(cells [][]byte) error) error {
	where, args := r.where(s)
	return r.eachKeyList(keys, func(list keyList) error {
		statement := fmt.Sprintf("SELECT %s FROM %s AS r, %s WHERE %s AND %s", r.texts(r.layout.Columns), r.table, list.from, list.on("r"), where)
		return r.query(ctx, statement, append([]string{list.arg}, args...), r.canonically(each))
	})
}

func (r *Replica) canonically(each func(cells [][]byte) error) func(row [][]byte) error {
	var cells [][]byte
	return func(row [][]byte) error {
		cells = canonical(cells, r.layout.Columns, row)
		return each(cells)
	}
}
