package hook

import (
	"os/exec"
	"syscall"
)

// processGroup is led by a shell that kills the group once its input closes, as it does when the worker dies.
// Otherwise a command would outlive a kill -9 of its worker, and run beside its own retry.
type processGroup struct{ leader *exec.Cmd }

func newProcessGroup() (processGroup, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' TERM HUP; read -r line; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil { // Wait closes it.
		return processGroup{}, err
	}
	return processGroup{leader}, leader.Start()
}

// id is not reused before kill has waited for the leader.
func (g processGroup) id() int { return g.leader.Process.Pid }

func (g processGroup) signal(s syscall.Signal) error { return syscall.Kill(-g.id(), s) }

func (g processGroup) kill() {
	_ = g.signal(syscall.SIGKILL) // It fails only if the group has ended.
	_ = g.leader.Wait()           // It reports that signal.
}
