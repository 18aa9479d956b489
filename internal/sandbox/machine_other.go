//go:build !linux

package sandbox

// machinePorts is only of use where jobs have networks of their own.
func machinePorts() []uint16 { return nil }

// machineMemory is 0, since these systems make swap as they need it.
func machineMemory() int64 { return 0 }
