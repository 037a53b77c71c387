package files

import "testing"

func TestIgnores(t *testing.T) {
	filter := Rules{Ignore: []string{"data/metrics/", "*.idx", "!tmp/dev.db", "/var/lib/app/spool", "~/.app/**/*.bak"}, Include: []string{"cache/prices.json"}}.Filter("/scratch")
	for name, want := range map[string]bool{
		"app.log": true, "a/b/app.log.1": true, "log/a/b": true, "a/tmp/x": true, "server.pid": true, "/var/log/app/out": true, "/run/app/x": true, "~/.cache/app/x": true,
		"catalog.txt": false, "blog/x": false, "tmpl/x": false, "shop.db": false, "run/x": false, "/var/lib/app/x": false,
		"store/000003.log": false, // LevelDB's data
		".git/index":       true, "repos/a/.git/HEAD": false,
		"/tmp/data/app.db": false, "/scratch/data/app.db": false, "/tmp/data/app.log": true, // only what is below the temporary folder counts
		"data/metrics/a": true, "other/data/metrics/a": false, "a/b.idx": true, "/var/lib/app/spool/1": true, "~/.app/a/b.bak": true,
		"tmp/dev.db": false, "cache/prices.json": false,
	} {
		if got := filter.Ignores(name); got != want {
			t.Errorf("%s: ignored is %v", name, got)
		}
	}
}

func TestCheck(t *testing.T) {
	for pattern, valid := range map[string]bool{"uploads/": true, "./a": true, "!*.csv": true, "/var/lib": true, "~/x": true, "": false, "/": false, ".": false, "a/../b": false, "../a": false, "a[": false} {
		if err := (Rules{Include: []string{pattern}}).Check(); (err == nil) != valid {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}

func TestNames(t *testing.T) {
	roots := Roots{{Path: "/home/a/repo/api", Name: "."}, {Path: "/home/a/repo", Name: ".."}, {Path: "/home/a", Name: "~"}, {Path: "/srv/data", Name: "data"}}
	for path, name := range map[string]string{
		"/home/a/repo/api/x/y": "x/y", "/home/a/repo/web/z": "../web/z", "/home/a/repo/api2": "../api2", "/home/a/.app": "~/.app", "/srv/data/f": "data/f", "/srv/database": "/srv/database",
	} {
		if got := roots.Name(path); got != name {
			t.Errorf("%s is named %s, want %s", path, got, name)
		}
		if back := roots.Paths(name); len(back) != 1 || back[0] != path {
			t.Errorf("%s is at %s, want %s", name, back, path)
		}
	}
}

func TestLabel(t *testing.T) {
	for name, want := range map[string]string{"uploads/8f3a91c2d4.png": "write uploads/{}.png", "~/.app/state": "write ~/.app/state", "/var/ann@example.com/a.txt": "write /var/{}.com/a.txt"} {
		if got := Label(effect(FileKind, "write", name).Request); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestIsBuildTool(t *testing.T) {
	for _, c := range []struct {
		argv []string
		want bool
	}{
		{[]string{"/usr/local/go/pkg/tool/linux_amd64/link"}, true}, {[]string{"npm run build"}, true}, {[]string{"node", "/a/.bin/tsc"}, true},
		{[]string{"java", "-cp", "x", "org.gradle.wrapper.GradleWrapperMain"}, true},
		{[]string{"node", "server.js"}, false}, {[]string{"java", "-jar", "app.jar"}, false}, {[]string{"python3", "manage.py", "migrate"}, false}, {nil, false},
	} {
		if got := isBuildTool(c.argv); got != c.want {
			t.Errorf("%q: got %v", c.argv, got)
		}
	}
}
