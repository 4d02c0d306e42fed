package snowtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// Credentials are the proofs of identity that User may sign in with. An empty one is never accepted.
type Credentials struct {
	Password  string
	PublicKey *rsa.PublicKey
	// Token is a programmatic access token.
	Token      string
	OAuthToken string
	// IdentityToken is a workload's, from an OIDC provider.
	IdentityToken string
}

// Require makes the server check credentials. Until then it accepts any.
func (s *Server) Require(c Credentials) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.credentials = &c
}

type loginRequest struct {
	Name          string                     `json:"LOGIN_NAME"`
	Authenticator string                     `json:"AUTHENTICATOR"`
	Password      string                     `json:"PASSWORD"`
	Token         string                     `json:"TOKEN"`
	Provider      string                     `json:"PROVIDER"`
	Parameters    map[string]json.RawMessage `json:"SESSION_PARAMETERS"`
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Data loginRequest `json:"data"`
	}
	if !decode(w, r, &request) {
		return
	}
	fault := s.faults.due(Login)
	if fault.losesReply() {
		fault.fire()
		cut()
	}
	token, err := "", fault.before(r.Context())
	if err == nil {
		token, err = s.admit(request.Data, r.URL.Query().Get("warehouse") != "")
	}
	if err != nil {
		write(w, refused(asRefusal(r.Context(), err)))
		return
	}
	write(w, reply{Success: true, Data: replyData{Token: token}})
}

func (s *Server) admit(request loginRequest, hasWarehouse bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.credentials != nil {
		if err := s.credentials.check(request); err != nil {
			return "", err
		}
	}
	session, err := s.newSession(readSettings(request.Parameters, hasWarehouse))
	if err != nil {
		return "", err
	}
	token := rand.Text()
	s.sessions[token] = session
	s.usage.Logins++
	return token, nil
}

func (c *Credentials) check(r loginRequest) error {
	const rejected = "08004"
	equal := func(given, wanted string) bool { return wanted != "" && given == wanted }
	switch r.Authenticator {
	case "SNOWFLAKE_JWT":
		if c.PublicKey == nil || !validJWT(r.Token, c.PublicKey) {
			return refusal(390144, rejected, "JWT token is invalid.")
		}
	case "PROGRAMMATIC_ACCESS_TOKEN":
		if !equal(r.Token, c.Token) {
			return refusal(394400, rejected, "Programmatic access token is invalid.")
		}
	case "WORKLOAD_IDENTITY":
		if r.Provider != "OIDC" || !equal(r.Token, c.IdentityToken) {
			return refusal(394700, rejected, "The workload's identity is not known.")
		}
	case "OAUTH":
		if !equal(r.Token, c.OAuthToken) {
			return refusal(390303, rejected, "Invalid OAuth access token.")
		}
	default:
		if !strings.EqualFold(r.Name, User) || !equal(r.Password, c.Password) {
			return refusal(390100, rejected, "Incorrect username or password was specified.")
		}
	}
	return nil
}

// validJWT checks the signature, the expiry, and that the claims name the account, the user and the key.
func validJWT(token string, key *rsa.PublicKey) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	if rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil {
		return false
	}

	var claims struct {
		Issuer  string `json:"iss"`
		Subject string `json:"sub"`
		Expires int64  `json:"exp"`
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return false
	}
	fingerprint := sha256.Sum256(der)
	subject := strings.ToUpper(Account + "." + User)
	return claims.Subject == subject && claims.Expires > time.Now().Unix() &&
		claims.Issuer == subject+".SHA256:"+base64.StdEncoding.EncodeToString(fingerprint[:])
}
