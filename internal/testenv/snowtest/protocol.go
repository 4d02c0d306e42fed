package snowtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-dev/tidemark/internal/testenv/snowtest/snowsql"
)

type reply struct {
	Success bool      `json:"success"`
	Code    string    `json:"code,omitempty"`
	Message string    `json:"message,omitempty"`
	Data    replyData `json:"data"`
}

type replyData struct {
	Token     string `json:"token,omitempty"`
	QueryID   string `json:"queryId,omitempty"`
	SQLState  string `json:"sqlState,omitempty"`
	ResultURL string `json:"getResultUrl,omitempty"`

	StatementType int         `json:"statementTypeId,omitempty"`
	Format        string      `json:"queryResultFormat,omitempty"`
	Columns       []column    `json:"rowtype,omitempty"`
	Rows          [][]*string `json:"rowset,omitempty"`
	Arrow         []byte      `json:"rowsetbase64,omitempty"`
	Chunks        []chunkInfo `json:"chunks,omitempty"`
	Total         int         `json:"total,omitempty"`

	Command           string     `json:"command,omitempty"`
	Sources           []string   `json:"src_locations,omitempty"`
	SourceCompression string     `json:"sourceCompression,omitempty"`
	AutoCompress      bool       `json:"autoCompress,omitempty"`
	Overwrite         bool       `json:"overwrite,omitempty"`
	Parallel          int        `json:"parallel,omitempty"`
	Stage             *stageInfo `json:"stageInfo,omitempty"`
}

type stageInfo struct {
	Type        string            `json:"locationType"`
	Location    string            `json:"location"`
	Endpoint    string            `json:"endPoint,omitempty"`
	Region      string            `json:"region,omitempty"`
	Credentials map[string]string `json:"creds,omitempty"`
}

type queryRequest struct {
	SQL      string `json:"sqlText"`
	Bindings map[string]struct {
		Value string `json:"value"`
	} `json:"bindings"`
}

func (q queryRequest) binds() []string {
	binds := make([]string, len(q.Bindings))
	for i := range binds {
		binds[i] = q.Bindings[strconv.Itoa(i+1)].Value
	}
	return binds
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /session/v1/login-request", s.login)
	mux.HandleFunc("POST /queries/v1/query-request", s.signedIn(serveQuery))
	mux.HandleFunc("GET /queries/{id}/result", s.signedIn(servePoll))
	mux.HandleFunc("POST /queries/v1/abort-request", s.signedIn(serveAbort))
	mux.HandleFunc("GET /chunks/{id}", s.serveChunk)
	mux.HandleFunc("POST /session", s.signedIn(s.logout))
	mux.HandleFunc("POST /session/heartbeat", s.signedIn(func(w http.ResponseWriter, _ *http.Request, _ *session) {
		write(w, reply{Success: true})
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.count(func(u *Usage) { u.Requests++ })
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) signedIn(serve func(http.ResponseWriter, *http.Request, *session)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		session := s.sessions[tokenOf(r)]
		s.mu.Unlock()
		if session == nil {
			write(w, refused(errExpired))
			return
		}
		serve(w, r, session)
	}
}

func tokenOf(r *http.Request) string {
	return strings.Trim(strings.TrimPrefix(r.Header.Get("Authorization"), "Snowflake Token="), `"`)
}

func serveQuery(w http.ResponseWriter, r *http.Request, session *session) {
	var query queryRequest
	if decode(w, r, &query) {
		serveOutcome(w, r, session, session.start(r.URL.Query().Get("requestId"), query))
	}
}

func servePoll(w http.ResponseWriter, r *http.Request, session *session) {
	if req := session.find(r.PathValue("id")); req != nil {
		serveOutcome(w, r, session, req)
	} else {
		http.NotFound(w, r)
	}
}

// serveOutcome tells the client to ask again if the statement takes long.
func serveOutcome(w http.ResponseWriter, r *http.Request, session *session, req *request) {
	select {
	case <-req.done:
		if req.lost {
			cut()
		}
		write(w, req.reply)
	case <-time.After(time.Duration(session.server.pollEvery.Load())):
		write(w, reply{Success: true, Code: "333333", Data: replyData{ResultURL: "/queries/" + req.id + "/result"}})
	case <-r.Context().Done():
		req.abandon()
	}
}

func serveAbort(w http.ResponseWriter, r *http.Request, session *session) {
	var abort struct {
		ID string `json:"requestId"`
	}
	if decode(w, r, &abort) {
		if req := session.find(abort.ID); req != nil {
			req.cancel()
		}
		write(w, reply{Success: true})
	}
}

func (s *Server) logout(w http.ResponseWriter, r *http.Request, session *session) {
	session.end()
	s.mu.Lock()
	delete(s.sessions, tokenOf(r))
	s.mu.Unlock()
	write(w, reply{Success: true})
}

func refused(err *snowsql.Error) reply {
	return reply{Code: fmt.Sprintf("%06d", err.Code), Message: err.Message, Data: replyData{SQLState: err.State}}
}

func decode[T any](w http.ResponseWriter, r *http.Request, into *T) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// write uses status 200 even for an error, as Snowflake does.
func write(w http.ResponseWriter, r reply) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(r) // the client may have gone
}

// cut closes the connection without a reply.
func cut() { panic(http.ErrAbortHandler) }
