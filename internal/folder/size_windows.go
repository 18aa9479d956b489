package folder

import "io/fs"

func allocated(info fs.FileInfo) int64 { return info.Size() }

// Free returns 0, which means that it is not known.
func Free(string) int64 { return 0 }
