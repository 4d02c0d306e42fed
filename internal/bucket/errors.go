package bucket

import (
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tidemark-dev/tidemark/internal/fault"
)

const (
	setRegion    = "set target.snowflake.stage.region to the bucket's region"
	checkNetwork = "check the network to the bucket, and the region and endpoint under target.snowflake.stage"
)

// codeOf returns S3's name for an error, or "".
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// classify explains the error of a request that needs a permission.
func classify(err error, permission string) (class fault.Class, cause, remedy string) {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known.Class, known.Cause.Error(), known.Remedy
	}
	cause = err.Error()
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		cause = refusal.ErrorCode() + ": " + refusal.ErrorMessage()
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.Setup, cause, "check target.snowflake.stage.endpoint; for a private authority, point AWS_CA_BUNDLE at its certificate"
	}
	switch codeOf(err) {
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken":
		return fault.Setup, cause, "check the keys under target.snowflake.stage or, without them, the worker's AWS credentials"
	case "ExpiredToken", "TokenRefreshRequired":
		return fault.Transient, cause, "renew the worker's AWS credentials; a ${file:PATH} is read again for each request"
	case "RequestTimeTooSkewed":
		return fault.Transient, cause, "correct this machine's clock"
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fault.Setup, cause, setRegion
	case "NoSuchBucket":
		return fault.Setup, cause, "check the stage's URL, and the region and endpoint under target.snowflake.stage"
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.HTTPStatusCode() == http.StatusForbidden {
		return fault.Setup, cause, "allow the worker " + permission + " there; docs/s3-stage.md has the policy"
	}
	return fault.Transient, cause, checkNetwork
}
