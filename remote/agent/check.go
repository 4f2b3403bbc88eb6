package agent

import (
	"context"
	"errors"
	"slices"

	"runexp/remote/testbed"
	"runexp/remote/wire"
	"runexp/remote/worker"
)

// checkHost tells whether the host would take each of the wishes.
func (a *agent) checkHost(_ context.Context, wishes []wire.Wish) (testbed.Outlook, error) {
	var all testbed.Outlook
	var problems []error
	for _, wish := range wishes {
		outlook, err := a.host.Check(wish.Settings, wish.Traffic)
		problems = append(problems, err)
		all.Tunables = append(all.Tunables, outlook.Tunables...)
		for _, current := range outlook.Current {
			if !slices.ContainsFunc(all.Current, func(c testbed.Change) bool { return c.Name == current.Name }) {
				all.Current = append(all.Current, current)
			}
		}
	}
	slices.Sort(all.Tunables)
	all.Tunables = slices.Compact(all.Tunables)
	return all, errors.Join(problems...)
}

// checkEnds tells whether each end could run, asking as the user who would
// run it.
func (a *agent) checkEnds(ctx context.Context, ends []wire.Placement) (wire.None, error) {
	var problems []error
	workers := map[*wire.Login]*worker.Process{}
	for _, end := range ends {
		login := a.loginFor(end)
		if workers[login] == nil {
			w, err := worker.Start(login)
			if err != nil {
				return wire.None{}, err
			}
			defer w.Stop()
			workers[login] = w
		}
		problems = append(problems, workers[login].Check(ctx, end))
	}
	return wire.None{}, errors.Join(problems...)
}

// loginFor is nil for an end that runs as the agent's own user.
func (a *agent) loginFor(end wire.Placement) *wire.Login {
	if worker.Builtin(end.Job.Flow) {
		return nil
	}
	return &a.login
}
