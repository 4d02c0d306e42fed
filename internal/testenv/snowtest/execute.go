package snowtest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

func (s *session) execute(ctx context.Context, query queryRequest) (replyData, error) {
	st, err := snowsql.Translate(query.SQL, query.binds())
	if err != nil {
		return replyData{}, err
	}
	switch {
	case st.Kind == snowsql.Commit:
		return done(), s.commit()
	case st.Kind == snowsql.Rollback:
		s.rollback()
		return done(), nil
	case s.tx.state != healthy:
		return replyData{}, errAborted
	case st.Warehouse && !s.settings.hasWarehouse:
		return replyData{}, errNoWarehouse
	case st.Warehouse:
		s.server.count(func(u *Usage) { u.WarehouseStatements++ })
	}
	if s.manual && slices.Contains(beginsImplicitly, st.Kind) {
		s.begin()
	}
	return s.inspect(ctx, st)
}

// beginsImplicitly are the statements that begin a transaction while AUTOCOMMIT is off.
var beginsImplicitly = []snowsql.Kind{
	snowsql.Select, snowsql.Insert, snowsql.Update, snowsql.Delete, snowsql.Merge, snowsql.Truncate, snowsql.Copy,
}

// inspect runs the statements about sessions and the catalog, and passes the others on.
func (s *session) inspect(ctx context.Context, st snowsql.Statement) (replyData, error) {
	switch st.Kind {
	case snowsql.SetAutocommit:
		s.manual = st.Value == "FALSE"
		return done(), s.commit()
	case snowsql.CurrentTransaction:
		data := report([]string{"id"}, []string{strconv.FormatInt(s.transactionID.Load(), 10)})
		if !s.explicit.Load() {
			data.Rows[0][0] = nil
		}
		return data, nil
	case snowsql.AbortTransaction:
		s.server.abortTransaction(s, st.Value)
		return done(), nil
	case snowsql.CurrentAccount: // each server's folder is another account
		return report([]string{"region", "account", "database"}, []string{"LOOPBACK", s.server.stages.root, Database}), nil
	case snowsql.GetDDL:
		return s.getDDL(ctx, st.Table)
	case snowsql.ShowTables:
		return s.showTables(ctx, st.Table)
	case snowsql.ShowWriteFormat:
		return s.showWriteFormat(ctx, st.Table)
	default:
		return s.dispatch(ctx, st)
	}
}

func (s *session) dispatch(ctx context.Context, st snowsql.Statement) (replyData, error) {
	switch st.Kind {
	case snowsql.Begin:
		s.begin()
		return done(), nil
	case snowsql.Select:
		return s.selectRows(ctx, st.SQL)
	case snowsql.Describe:
		return s.describe(ctx, st.Table)
	case snowsql.ShowViews:
		return s.showViews(ctx, st.Table)
	case snowsql.DescribeStage:
		return s.server.describeStage(st.Table)
	case snowsql.Put:
		return s.server.put(st)
	case snowsql.List, snowsql.Remove:
		return s.server.listOrRemove(ctx, st)
	case snowsql.DDL, snowsql.CreateStage, snowsql.DropSchema:
		return done(), s.define(ctx, st)
	case snowsql.Copy: // adding rows takes no lock
		return s.change(ctx, snowsql.Name{}, func() (replyData, error) { return s.copyInto(ctx, st) })
	case snowsql.Insert:
		return s.change(ctx, snowsql.Name{}, func() (replyData, error) { return s.modify(ctx, st) })
	default:
		return s.change(ctx, st.Table, func() (replyData, error) { return s.modify(ctx, st) })
	}
}

func (s *session) modify(ctx context.Context, st snowsql.Statement) (replyData, error) {
	if err := s.enforceLocalTime(ctx, st); err != nil {
		return replyData{}, err
	}
	if st.Kind == snowsql.Merge {
		return s.merge(ctx, st)
	}
	n, err := s.write(ctx, st.SQL)
	if err != nil {
		return replyData{}, err
	}
	switch st.Kind {
	case snowsql.Insert:
		return counts([]string{"inserted"}, n), nil
	case snowsql.Update:
		return counts([]string{"updated"}, n), nil
	case snowsql.Delete:
		return counts([]string{"deleted"}, n), nil
	default: // TRUNCATE reports no count
		return done(), s.forgetLoads(ctx, st.Table)
	}
}

func (s *session) merge(ctx context.Context, st snowsql.Statement) (replyData, error) {
	var pairs, updated int64
	if err := s.conn.QueryRowContext(ctx, st.Matches).Scan(&pairs, &updated); err != nil {
		return replyData{}, err
	}
	if pairs > updated {
		return replyData{}, errDuplicate
	}
	total, err := s.write(ctx, st.SQL)
	if err != nil && strings.Contains(err.Error(), "NOT NULL") && s.settings.logsErrors && s.server.propertiesOf(st.Table).ErrorLogging {
		return counts([]string{"inserted", "updated"}, 0, 0), s.replay()
	}
	if err == nil {
		err = s.enforceLengths(ctx, st.Table)
	}
	return counts([]string{"inserted", "updated"}, total-updated, updated), err
}
