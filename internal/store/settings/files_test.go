package settings

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"provenflow/internal/host/env"
)

func TestFileSettings(t *testing.T) {
	for _, c := range []struct {
		command, file, text string
		want                []string
	}{
		{"./app", ".env.local", "\ufeffexport A='x y'\r\n# B=1\r\n\r\nC = z # why\r\n", []string{"A=x y", "C=z"}},
		{"./app", "config.json", "{\n\t\"a\": {\"keys\": [\"x\", \"y\"]}, \"hint\": \"Enter it\"}", []string{"a.keys=x", "a.keys=y"}},
		{"./app", "appsettings.json", "{\n// a comment\n\"A\": {\n\"Key\": \"x\", // why\n}}", []string{"A={", "Key=x"}},
		{"./app", "config/production.yml", "a:\n  key: x\n---\nb: &b [*b, y]\n", []string{"a.key=x", "b=y"}},
		{"./app", "settings.toml", "[maps]\nkey = \"x\"\n", []string{"maps.key=x"}},
		{"./app", "src/main/resources/application-dev.properties", "maps.key=x=\n", []string{"maps.key=x="}},
		{"./app --with=etc/live.yaml", "etc/live.yaml", "key: x", []string{"key=x"}},
		{"cd api && ./app", "api/shop.ini", "[a]\nkey: x", []string{"a.key=x"}},
		{"./app", "products.json", `{"key": "x"}`, nil},
	} {
		t.Chdir(t.TempDir())
		os.MkdirAll(filepath.Dir(c.file), 0o777)
		if err := os.WriteFile(c.file, []byte(c.text), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := fileSettings(env.OfProcess(), c.command); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestSettingsOfTheApp(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{".env": "A_KEY=file\nB_KEY=${B}\n", ".env.example": "C_KEY=changeme\n", "signing.pem": "pem\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	s := Settings{env: env.Env{Dir: dir, Vars: []string{"A_KEY=variable", "SIGNING_KEY_FILE=signing.pem"}}}
	want := []string{"A_KEY=file", "A_KEY=variable", "SIGNING_KEY_FILE=pem", "API_TOKEN=typed"}
	if got := s.OfApp("API_TOKEN=typed ./app"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
