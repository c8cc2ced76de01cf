// Package trust finds the extra certificate authorities of the host, such as a company proxy's.
package trust

import (
	"encoding/pem"
	"os"
	"strings"

	"example.com/berth/schema"
)

// ExtraCAs returns, as PEM, the certificates in the files that SSL_CERT_FILE and NODE_EXTRA_CA_CERTS name.
// Nothing else in those files is passed on: one may hold a private key as well.
func ExtraCAs() (string, error) {
	var bundle strings.Builder
	seen := map[string]bool{}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		path := os.Getenv(variable)
		if path == "" {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return "", schema.Errorf(schema.KindBadState, "cannot read the certificates in %s: %w", variable, err).
				WithHint("Correct or unset %s.", variable)
		}
		found := false
		data = []byte(strings.TrimPrefix(string(data), "\ufeff"))
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" {
				continue
			}
			found = true
			if !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				bundle.Write(pem.EncodeToMemory(block))
			}
		}
		if !found {
			return "", schema.Errorf(schema.KindBadState, "%s, which %s names, holds no PEM certificate", path, variable).
				WithHint("Convert it with `openssl x509 -inform der`, or unset %s.", variable)
		}
	}
	return bundle.String(), nil
}
