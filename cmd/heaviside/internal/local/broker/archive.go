package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// archive holds the older part of one partition, which has been taken out of kfake's hands.
//
// Its files have batches in Kafka's wire format, at their original offsets. They have only committed records, and no
// markers. A file never changes. The manifest lists the files, so replacing it is the one step that changes the archive.
type archive struct {
	// dataDir is the broker's folder, and dir the archive's own, which exists once the archive has been changed.
	dataDir, dir string
	// lastFileID is the highest id that a file has had.
	lastFileID atomic.Int64

	// mu guards the fields below, and keeps a file from being removed while it is read.
	mu       sync.Mutex
	manifest manifest
	// indexes holds the index of each file that has been fetched from, by the file's id.
	indexes map[int64][]indexEntry
}

// manifest is the state of an archive. It is stored as JSON.
type manifest struct {
	// Start is the partition's oldest offset.
	Start int64
	// End is the offset of the first batch that kfake is to serve. It is zero until a segment has been archived.
	End int64
	// Files are ordered from oldest to newest.
	Files []archiveFile
	// Compactions are ordered from oldest to newest. Those that no longer decide the fate of a tombstone are dropped.
	Compactions []compaction
}

type archiveFile struct {
	ID   int64
	Size int64
	// End is the offset after the file's last batch.
	End int64
	// Newest is the highest timestamp in the file, in Unix milliseconds.
	Newest int64
}

// compaction records that at Time, in Unix milliseconds, no key had two records below End.
type compaction struct{ End, Time int64 }

// openArchive reads an archive's manifest, and removes the files that a crash has left outside it.
func openArchive(dataDir string, key partitionKey) (*archive, error) {
	a := newArchive(dataDir, key)
	text, err := readFileIfExists(filepath.Join(a.dir, manifestFile))
	if err != nil {
		return nil, err
	}
	if text != nil {
		if err := json.Unmarshal(text, &a.manifest); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(a.dir, manifestFile), err)
		}
		// The last run may have been killed before it synced the manifest's name. Files are about to be removed on its word.
		if err := syncPath(a.dir); err != nil {
			return nil, err
		}
	}
	listed := map[string]bool{filepath.Join(a.dir, manifestFile): true}
	for _, file := range a.manifest.Files {
		listed[a.path(file)] = true
		a.lastFileID.Store(max(a.lastFileID.Load(), file.ID))
	}
	entries, err := os.ReadDir(a.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if path := filepath.Join(a.dir, entry.Name()); !listed[path] {
			if err := removeFile(path); err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

func newArchive(dataDir string, key partitionKey) *archive {
	return &archive{dataDir: dataDir, dir: filepath.Join(dataDir, archivesDir, key.folderName()), indexes: map[int64][]indexEntry{}}
}

func (a *archive) path(file archiveFile) string {
	return filepath.Join(a.dir, strconv.FormatInt(file.ID, 10)+archiveExtension)
}

// state returns the current manifest, whose slices must not be modified.
func (a *archive) state() manifest {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.manifest
}

// update stores a change to the manifest, and then removes the files that it no longer lists.
func (a *archive) update(change func(*manifest)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.manifest
	next := old
	next.Files = slices.Clone(old.Files)
	next.Compactions = slices.Clone(old.Compactions)
	change(&next)
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := a.write(filepath.Join(a.dir, manifestFile), text); err != nil {
		return err
	}
	a.manifest = next

	kept := make(map[int64]bool, len(next.Files))
	for _, file := range next.Files {
		kept[file.ID] = true
	}
	for _, file := range old.Files {
		if kept[file.ID] {
			continue
		}
		delete(a.indexes, file.ID)
		if err := removeFile(a.path(file)); err != nil {
			return err
		}
	}
	return nil
}

// write stores a file in the archive's folder, which it creates if need be.
func (a *archive) write(path string, data []byte) error {
	stored, err := statFile(filepath.Join(a.dir, manifestFile))
	if err != nil {
		return err
	}
	if stored.Size == 0 {
		if err := a.createDir(); err != nil {
			return err
		}
	}
	return replaceFile(path, data)
}

func (a *archive) createDir() error {
	if err := os.MkdirAll(a.dir, 0o700); err != nil {
		return err
	}
	if err := syncPath(filepath.Dir(a.dir)); err != nil {
		return err
	}
	return syncPath(a.dataDir)
}

// fileBuilder collects the batches of a new file.
type fileBuilder struct {
	data []byte
	file archiveFile
}

func (f *fileBuilder) add(b *batch) {
	f.data = b.AppendTo(f.data)
	f.file.End = b.end()
	f.file.Newest = max(f.file.Newest, b.MaxTimestamp)
}

// store writes the collected batches, and empties the builder. It returns the new file, or none if there were no batches.
// The file is no part of the archive until the manifest lists it.
func (f *fileBuilder) store(a *archive) ([]archiveFile, error) {
	data, file := f.data, f.file
	f.reset()
	if len(data) == 0 {
		return nil, nil
	}
	file.ID = a.lastFileID.Add(1)
	file.Size = int64(len(data))
	return []archiveFile{file}, a.write(a.path(file), data)
}

func (f *fileBuilder) reset() { *f = fileBuilder{data: f.data[:0]} }
