package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"provenflow/internal/host/env"
	"provenflow/internal/host/files"
	"provenflow/internal/host/git"
)

// The largest project that is copied, and the most that is copied of what git ignores in it. The rest of that is linked.
var (
	maxProject = size{files: 50_000, bytes: 1 << 30}
	maxBuilt   = size{files: 10_000, bytes: 256 << 20}
)

// maxSettings is the size of the largest ignored file of settings in which the project's path is replaced.
const maxSettings = 1 << 20

type size struct {
	files int
	bytes int64
}

// take counts a file against what is left, and reports whether it fits.
func (s *size) take(info fs.FileInfo) bool {
	s.files, s.bytes = s.files-1, s.bytes-info.Size()
	return s.files >= 0 && s.bytes >= 0
}

// checkout is the files of a repository, by their paths from its top.
type checkout struct {
	top             string
	cloned, ignored []string
	skip            string
	left            size
}

func survey(ctx context.Context, e env.Env, skip string) (*checkout, error) {
	roots := ProjectRoots(e)
	p := &checkout{top: roots[len(roots)-1].Path, left: maxProject}
	alone := git.Top(p.top) != p.top
	if !alone && len(roots) > 1 && git.In(e).IsIgnored() {
		p.top, alone = roots[0].Path, true
	}
	if rest, inside := files.Within(files.Resolved(skip), p.top); inside && rest != "" {
		p.skip = rest
	}
	return p, p.list(ctx, e, ".", alone)
}

// list adds the files of the repository in a folder, and those of the repositories inside it.
func (p *checkout) list(ctx context.Context, e env.Env, folder string, alone bool) error {
	e.Dir, e.Vars = filepath.Join(p.top, folder), e.With("TMPDIR="+e.TempDir()).Vars
	cloned, ignored, err := git.In(git.WithoutRepository(e)).Contents(ctx, alone)
	if err != nil {
		return fmt.Errorf("git cannot list the project's files: %w", err)
	}
	for _, name := range ignored {
		p.ignored = append(p.ignored, path.Join(folder, name))
	}
	for _, name := range cloned {
		name = path.Join(folder, name)
		switch info, err := os.Lstat(filepath.Join(p.top, name)); {
		case err != nil || p.skips(name):
		case info.IsDir():
			if inner := filepath.Join(p.top, name); git.Top(inner) == inner {
				if err := p.list(ctx, e, name, false); err != nil {
					return err
				}
			}
		case !p.left.take(info):
			return fmt.Errorf("the project has more than %d files or %d MiB that git does not ignore", maxProject.files, maxProject.bytes>>20)
		default:
			p.cloned = append(p.cloned, name)
		}
	}
	return nil
}

func (p *checkout) skips(name string) bool { return p.skip != "" && files.IsWithin(name, p.skip) }

// copyTo makes the clone, and adds what CI would build, install or supply.
func (p *checkout) copyTo(ctx context.Context, e env.Env, top string, moves map[string]string) error {
	if err := os.MkdirAll(filepath.Join(top, p.skip), 0o777); err != nil {
		return err
	}
	c := copier{from: p.top, to: top, moves: moves, left: maxBuilt}
	for _, name := range p.cloned {
		if err := errors.Join(ctx.Err(), c.copy(name)); err != nil {
			return err
		}
	}
	if err := git.In(env.Env{Dir: top, Vars: e.Vars}).CommitAll(ctx); err != nil {
		return fmt.Errorf("git: %w", err)
	}
	for _, name := range slices.DeleteFunc(p.ignored, p.skips) {
		if err := c.addIgnored(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// copier puts files of one folder into another.
type copier struct {
	from, to string
	moves    map[string]string
	left     size // of ignored files
}

// addIgnored goes through an ignored file or folder, and leaves out the app's data.
func (c *copier) addIgnored(ctx context.Context, root string) error {
	return c.walk(root, func(name string, info fs.FileInfo) error {
		source := filepath.Join(c.from, name)
		switch supply := files.SupplyOf(source, name, info); {
		case ctx.Err() != nil:
			return ctx.Err()
		case supply == files.Unknown:
			return nil
		case supply == files.Installed:
			return cmp.Or(link(source, c.to, name), skip(info))
		case supply == files.Settings && info.Size() <= maxSettings:
			return c.copySettings(name, info)
		case supply == files.Data:
			return skip(info)
		}
		return cmp.Or(c.addBuilt(name), skip(info))
	})
}

// addBuilt copies if it can, as a program that is reached through a link finds the first project around itself.
func (c *copier) addBuilt(root string) error {
	left, names := c.left, []string{}
	if c.walk(root, func(name string, info fs.FileInfo) error {
		if names = append(names, name); !left.take(info) {
			return errors.ErrUnsupported
		}
		return nil
	}) != nil {
		return link(filepath.Join(c.from, root), c.to, root)
	}
	c.left = left
	for _, name := range names {
		if err := c.copy(name); err != nil {
			return err
		}
	}
	return nil
}

// walk visits what it can read at and below a name.
func (c *copier) walk(root string, visit func(name string, info fs.FileInfo) error) error {
	return filepath.Walk(filepath.Join(c.from, root), func(file string, info fs.FileInfo, err error) error {
		name, _ := files.Within(file, c.from)
		if err != nil {
			return nil
		}
		return visit(name, info)
	})
}

// skip ends a walk's visit of a file or folder.
func skip(info fs.FileInfo) error {
	if info.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// place readies the path for a name below top. It is "" if that is taken, or behind a link, which may lead to the user's files.
func place(top, name string) (string, error) {
	target := filepath.Join(top, name)
	if _, err := os.Lstat(target); err == nil || throughLink(top, name) {
		return "", nil
	}
	return target, os.MkdirAll(filepath.Dir(target), 0o777)
}

func link(source, top, name string) error {
	target, err := place(top, name)
	if target == "" || err != nil {
		return err
	}
	return os.Symlink(source, target)
}

// copy gives a file a new time. It passes over one that has gone, or that is no plain file, folder or link.
func (c *copier) copy(name string) error {
	source := filepath.Join(c.from, name)
	info, gone := os.Lstat(source)
	target, err := place(c.to, name)
	switch {
	case gone != nil || target == "" || err != nil:
		return err
	case info.IsDir():
		return os.Mkdir(target, 0o777)
	case info.Mode()&fs.ModeSymlink != 0:
		to, _ := os.Readlink(source)
		if !filepath.IsAbs(to) && !filepath.IsLocal(filepath.Join(filepath.Dir(name), to)) {
			to = filepath.Join(filepath.Dir(source), to)
		}
		return os.Symlink(files.Move(to, c.moves), target)
	case !info.Mode().IsRegular():
		return nil
	}
	in, err := os.Open(source)
	if err != nil {
		return os.Symlink(source, target) // the app cannot read it either
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// copySettings writes a file as CI would for its own checkout.
func (c *copier) copySettings(name string, info fs.FileInfo) error {
	content, unreadable := os.ReadFile(filepath.Join(c.from, name))
	target, err := place(c.to, name)
	if unreadable != nil || target == "" || err != nil {
		return err
	}
	return os.WriteFile(target, files.Relocate(files.Entry{Content: content}, c.moves), info.Mode().Perm())
}

// throughLink reports whether one of the folders between top and a name below it is a link.
func throughLink(top, name string) bool {
	for folder := filepath.Dir(name); folder != "." && !strings.HasSuffix(folder, "/"); folder = filepath.Dir(folder) {
		if info, err := os.Lstat(filepath.Join(top, folder)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}
