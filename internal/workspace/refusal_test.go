package workspace

import (
	"testing"

	"threadsmith/internal/expect"
	"threadsmith/internal/git"
)

func TestARefusalHasOnlyTheHostsWords(t *testing.T) {
	const report = "To origin\n!\tabc:refs/heads/work\t[remote rejected] (pre-receive hook declined)\nDone\n"
	for name, stderr := range map[string]string{
		"framed by labels": "remote: \nremote: error:        \nremote: error: No pushes today.        \nremote: error:        \n",
		"framed by rules":  "remote: ========\nremote: \nremote: No pushes today\nremote: \nremote: ========\n",
		"with a label":     "remote: error: No pushes today.\n",
	} {
		t.Run(name, func(t *testing.T) {
			err := rejection(report, &git.Error{Stderr: stderr + "error: failed to push some refs to 'origin'"})
			expect.Equal(t, err.Error(), "the host refused the push: No pushes today; pre-receive hook declined")
		})
	}
}

func TestABranchThatIsCheckedOutIsNamedAsTheCause(t *testing.T) {
	const report = "To origin\n!\tabc:refs/heads/work\t[remote rejected] (branch is currently checked out)\nDone\n"
	err := rejection(report, &git.Error{Stderr: "remote: error: By default, updating the current branch is denied\n"})
	expect.Equal(t, err.Error(), "the host refused the push: the branch is checked out in that repository; switch to another branch there")
}
