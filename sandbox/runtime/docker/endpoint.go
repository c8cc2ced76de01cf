package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// endpoint is where the engine is, found as the docker program would find it.
type endpoint struct {
	host string
	// source says what named the host; it is empty for the default.
	source string
	// tlsDir holds ca.pem, cert.pem and key.pem, or some of them.
	tlsDir     string
	skipVerify bool
}

func (e endpoint) String() string {
	if e.source == "" {
		return e.host
	}
	return fmt.Sprintf("%s (from %s)", e.host, e.source)
}

func findEndpoint() (endpoint, error) {
	home, _ := os.UserHomeDir()
	configDir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		found := endpoint{host: host, source: "DOCKER_HOST"}
		if os.Getenv("DOCKER_TLS_VERIFY") != "" || os.Getenv("DOCKER_TLS") != "" {
			found.tlsDir = cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configDir)
			found.skipVerify = os.Getenv("DOCKER_TLS_VERIFY") == ""
		}
		return found, nil
	}
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		var config struct{ CurrentContext string }
		if err := readJSON(filepath.Join(configDir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return endpoint{}, err
		}
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return endpoint{host: client.DefaultDockerHost}, nil
	}
	return contextEndpoint(configDir, name)
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	if err := readJSON(filepath.Join(configDir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return endpoint{}, fmt.Errorf("the Docker context %q cannot be read: %w", name, err)
	}
	docker := meta.Endpoints.Docker
	found := endpoint{host: docker.Host, source: fmt.Sprintf("the Docker context %q", name), skipVerify: docker.SkipTLSVerify}
	found.tlsDir = ifExists(filepath.Join(configDir, "contexts", "tls", id, "docker"))
	return found, nil
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if text == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func ifExists(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func (e endpoint) newClient() (*client.Client, error) {
	// No fixed API version suits both old and new engines.
	options := []client.Opt{client.WithAPIVersionNegotiation()}
	if e.tlsDir != "" {
		config, err := tlsconfig.Client(tlsconfig.Options{
			CAFile:             ifExists(filepath.Join(e.tlsDir, "ca.pem")),
			CertFile:           ifExists(filepath.Join(e.tlsDir, "cert.pem")),
			KeyFile:            ifExists(filepath.Join(e.tlsDir, "key.pem")),
			InsecureSkipVerify: e.skipVerify,
			ExclusiveRootPools: true,
		})
		if err != nil {
			return nil, err
		}
		options = append(options, client.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: config}}))
	}
	ssh, err := connhelper.GetConnectionHelper(e.host)
	if err != nil {
		return nil, err
	}
	if ssh != nil {
		options = append(options, client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer))
	} else {
		options = append(options, client.WithHost(e.host))
	}
	return client.NewClientWithOpts(options...)
}
