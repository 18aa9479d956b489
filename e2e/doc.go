// Package e2e holds the tests that drive the built program as its users do.
//
// A scenario starts with on, which gives it a world: an operator's folder with a config, a tracker, a host and an agent
// (world_test.go). The agent is one shell script for each job, and keeps every prompt (agent_test.go). The scenario acts on
// tickets as people would, runs commands, and checks the reports that the bridge has posted (ticket_test.go).
// loop_test.go is the one to read first.
//
// The format1 files check that what the first release wrote, in testdata/format1, still reads the same.
package e2e
