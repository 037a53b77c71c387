package trust

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"provenflow/internal/host/env"
	"provenflow/internal/testenv"
)

func TestJavaStoresOfEveryFormAreRead(t *testing.T) {
	keytool := testenv.Program(t, "keytool", "default-jdk-headless")
	dir := t.TempDir()
	cert, _ := testenv.Certificate(t, dir)
	want, _ := os.ReadFile(cert)
	stores := []string{cert}
	for _, form := range []string{"JKS", "PKCS12"} {
		store := filepath.Join(dir, form)
		if out, err := exec.Command(keytool, "-importcert", "-noprompt", "-file", cert, "-keystore", store, "-storetype", form, "-storepass", "two words").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		stores = append(stores, store)
	}
	for _, store := range stores {
		options := `=-Xmx1g -Djavax.net.ssl.trustStore=` + filepath.Base(store) + ` -Djavax.net.ssl.trustStorePassword="two words"`
		from := javaSource(env.Env{Dir: dir}.With(javaVariable+options), "")
		if got := toPEM(javaCertificates(readRoots(from.file), from.password)...); string(got) != string(want) {
			t.Errorf("%s gave\n%s", store, got)
		}
	}
}

func FuzzJKS(f *testing.F) {
	f.Add([]byte("\x00\x05X.509\x00\x00\x00\x01a\x00\x05X.509\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, store []byte) {
		size := 0
		for _, cert := range jksCertificates(store) {
			size += len(cert)
		}
		if size > len(store) {
			t.Errorf("%d bytes out of %d", size, len(store))
		}
	})
}
