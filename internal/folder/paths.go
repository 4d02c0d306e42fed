package folder

import (
	"os"
	"path/filepath"
)

// Same reports whether two paths lead to one file or folder that exists.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// Resolve follows the links in a path, if they lead somewhere.
func Resolve(path string) string {
	path, _ = filepath.Abs(path) // Without a working folder the path is empty, and leads to no file.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Contains reports whether a file is in or below a folder, or is reached by a link that is.
func Contains(dir, file string) bool {
	file, _ = filepath.Abs(file) // As in Resolve.
	for _, at := range []string{filepath.Dir(file), Resolve(filepath.Dir(file)), filepath.Dir(Resolve(file))} {
		for last := ""; at != last; last, at = at, filepath.Dir(at) {
			if Same(at, dir) {
				return true
			}
		}
	}
	return false
}
