//go:build guest

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runexp/engine/record"
)

// guestDesk is a desk with a guest to run on.
type guestDesk struct {
	*desk
	*guest
	t *testing.T
}

func (d guestDesk) on(args ...string) []string { return append(args, "--ssh-config", d.sshConfig) }

// survey is all of the guest that an experiment must leave as it was.
func (d guestDesk) survey() string {
	return d.sh(`uname -r; cat /proc/cmdline; /sbin/sysctl vm.swappiness vm.nr_hugepages; /sbin/tc qdisc; ip -d link
		sudo find /boot -type f \( -size -100 -exec md5sum {} + -o -printf '%p %s %T@\n' \) | sort
		ls -A /var/lib/runexp 2>/dev/null | grep -v lock; true`)
}

// TestGuest reboots a real Linux machine through real SSH. See docs/reboots.md.
func TestGuest(t *testing.T) {
	g := startGuest(t, guestImage(t), "on")
	found := guestDesk{guest: g}.survey()
	for _, part := range []struct {
		name string
		test func(guestDesk)
	}{
		{"Lab", guestLab}, {"Shape", guestShape}, {"Refusals", guestRefusals}, {"KilledAndResumed", guestResume},
		{"KilledAndRestored", guestRestore}, {"NeverReturns", guestHang}, {"RequestCannotBeCleared", guestSticky},
		{"Conformance", guestConformance},
	} {
		t.Run(part.name, func(t *testing.T) {
			own := *g
			own.t = t
			d := guestDesk{newDesk(t), &own, t}
			part.test(d)
			if left := d.survey(); left != found {
				t.Errorf("the guest is not as it was found:\n%s", cmp.Diff(found, left))
			}
		})
	}
}

// guestLab runs the lab inside the guest, as a user who is not root, with the
// socket buffer limits that Debian ships.
func guestLab(d guestDesk) {
	if limit := d.sh("cat /proc/sys/net/core/rmem_max"); limit != "212992" {
		d.t.Fatalf("rmem_max is %s, not the stock value", limit)
	}
	static := exec.Command("go", "build", "-o", d.path("runexp"), "runexp/cmd/runexp")
	static.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	d.exec(0, static)
	upload := d.ssh("cat >runexp && chmod +x runexp")
	upload.Stdin = strings.NewReader(d.read("runexp"))
	d.exec(0, upload)
	// The path is long, so that an emulated processor can fill the window.
	d.sh(`cat >window.yaml <<'END' && ./runexp window.yaml --out window
factors: {window: [128KiB, 512KiB]}
lab: {rtt: 400ms}
tests:
  bulk: {type: stream, window: $window, congestion: reno, warmup: 8s, duration: 8s}
repeats: 1
END`)
	d.write("summary.csv", d.sh("cat window/summary.csv"))
	for _, window := range []float64{128 << 10, 512 << 10} {
		perTrip := d.median(".", "throughput", fmt.Sprintf("window=%.0f", window)) / 8 * 0.4
		d.t.Logf("a window of %.0f B carried %.0f B in each round trip", window, perTrip)
		within(d.t, "windows in each round trip", perTrip/window, 0.85, 2)
	}

	// The shipped spec runs as it is, and shows its effect once the path is long
	// enough to outweigh the processor.
	d.sh("./runexp new wan && ./runexp wan.yaml --set window=512KiB --repeats 1 --out wan")
	d.sh(`sed -e 's/rtt: 7ms/rtt: 100ms/; s/idle: 700ms/idle: 3s/; s/duration: 1s/duration: 3s/' wan.yaml >far.yaml
		./runexp far.yaml --set window=512KiB --repeats 1 --out far`)
	d.write("summary.csv", d.sh("cat far/summary.csv"))
	slowdown := d.median(".", "latency_min", "test=reply", "idle_restart=1") / d.median(".", "latency_min", "test=reply", "idle_restart=0")
	d.t.Logf("slow start after idle made replies %.1f times slower", slowdown)
	within(d.t, "the slowdown after idle", slowdown, 1.5, 6)
}

func guestShape(d guestDesk) {
	const shaped = `
hosts:
  client: {ssh: guest, mtu: 1500, shape: {%s}}
tests:
  it: {to: client, %s}
repeats: 1
`
	for _, c := range []struct {
		shape, test, metric string
		low, high           float64
	}{
		{"lo: {delay: 50ms}", "type: rr, count: 20", "latency_min", 0.1, 0.12},
		{"lo: {rate: 2Mbit/s, delay: 10ms}", "type: stream, warmup: 2s, duration: 5s", "throughput", 1.5e6, 2e6},
		{"lo: {loss: 10%}", "type: stream, protocol: udp, rate: 200kbit/s, message: 100B, duration: 8s", "loss", 0.07, 0.13},
	} {
		d.write("x.yaml", fmt.Sprintf(shaped, c.shape, c.test))
		d.run(0, d.on("x.yaml", "--out", c.metric)...)
		got := d.median(c.metric, c.metric)
		d.t.Logf("%s: %s is %g", c.shape, c.metric, got)
		within(d.t, c.metric, got, c.low, c.high)
	}

	// The card's own fq_codel comes back, and someone's tbf is left alone.
	card := d.sh("ls /sys/class/net | grep ^e")
	d.write("x.yaml", fmt.Sprintf(shaped, card+": {delay: 5ms, rate: 50Mbit/s}",
		`type: command, run: "/sbin/tc qdisc", metrics: {delay: {pattern: 'netem .* delay (\d+)ms', unit: count}}`))
	d.run(0, d.on("x.yaml", "--out", "card")...)
	within(d.t, "the card's delay", d.median("card", "delay"), 5, 5)
	d.sh("sudo tc qdisc add dev " + card + " root tbf rate 100mbit burst 64k latency 50ms")
	d.run(2, d.on("x.yaml")...).says("someone has set up tbf")
	d.sh("/sbin/tc qdisc | grep tbf && sudo tc qdisc del dev " + card + " root")
}

// oldKernel is the one of the two that is not the default.
func (d guestDesk) oldKernel() string { return d.sh("ls /lib/modules | grep -vxF $(uname -r)") }

// writeBoots writes an experiment whose runs say what they were run on.
func (d guestDesk) writeBoots(levels, rest string) {
	d.write("x.yaml", `
factors:
  system: {`+levels+`}
hosts:
  client: {ssh: guest, kernel: $system.kernel, cmdline: $system.cmdline, sysctl: {vm.swappiness: 7}}
tests:
  look:
    type: command
    run: |
      uname -r; /sbin/sysctl vm.nr_hugepages vm.swappiness
      echo notes $(grep -cF '"my.note=$root; }"' /proc/cmdline)
    metrics:
      minor: {pattern: '6\.(\d+)\.', unit: count}
      pages: {pattern: 'hugepages = (\d+)', unit: count}
      swappiness: {pattern: 'swappiness = (\d+)', unit: count}
      notes: {pattern: 'notes (\d+)', unit: count}
  udp: {type: rr, protocol: udp, to: client, count: 200}
boots: 1
repeats: 2
`+rest)
}

func guestRefusals(d guestDesk) {
	boot := d.sh(readBootID)
	d.writeBoots("old: {kernel: "+d.oldKernel()+"}, paged: {cmdline: hugepages=3}", "")
	d.run(2, d.on("x.yaml")...).says("3 reboots of client", "--allow-reboot")
	d.sh("sudo grub-reboot 1")
	d.run(2, d.on("x.yaml", "--allow-reboot")...).says("someone has asked GRUB for another entry")
	d.sh("grub-editenv - list | grep -x next_entry=1 && sudo grub-editenv - unset next_entry")
	d.writeBoots("old: {kernel: 2.6.32}, paged: {cmdline: hugepages=3}", "")
	d.run(2, d.on("x.yaml", "--allow-reboot")...).says(`kernel "2.6.32" is not in GRUB's menu`, d.oldKernel())
	if d.sh(readBootID) != boot {
		d.t.Error("the guest was rebooted")
	}
}

// killAtReboot kills a controller while the guest is down for the nth time.
func (d guestDesk) killAtReboot(n int) {
	const going = "reboot: Restarting system"
	before := d.printed(going)
	controller := d.command(d.on("x.yaml", "--allow-reboot", "--out", "out")...)
	controller.Stderr = os.Stderr
	if err := controller.Start(); err != nil {
		d.t.Fatal(err)
	}
	defer func() {
		_ = controller.Process.Kill()
		_ = controller.Wait()
	}()
	for i := 1; i <= n; i++ {
		d.await("a reboot", func() bool { return d.printed(going) >= before+i })
	}
}

func guestResume(d guestDesk) {
	old := d.oldKernel()
	d.writeBoots("old: {kernel: "+old+`}, paged: {cmdline: 'hugepages=3 my.note="$root; }"'}`, "")
	d.killAtReboot(2)
	d.t.Log(d.run(0, "resume", "out", "--allow-reboot").stderr)
	for level, metrics := range map[string]map[string]float64{
		"old":   {"minor": 1, "pages": 0, "notes": 0, "swappiness": 7},
		"paged": {"minor": 12, "pages": 3, "notes": 1, "swappiness": 7},
	} {
		for metric, want := range metrics {
			within(d.t, level+" "+metric, d.median("out", metric, "system="+level), want, want)
		}
	}
	if good := d.rows("out/runs.csv", "status="+string(record.OK)); len(good) != 8 {
		d.t.Errorf("%d good runs, want 8", len(good))
	}
}

func guestRestore(d guestDesk) {
	old := d.oldKernel()
	d.writeBoots("old: {kernel: "+old+", cmdline: hugepages=3}", "")
	d.killAtReboot(1)
	notice := "still on an experiment's boot (kernel " + old
	d.run(3, d.on("restore", "x.yaml")...).says(notice)
	d.run(2, d.on("check", "x.yaml")...).says(notice)
	if running := d.sh("uname -r"); running != old {
		d.t.Errorf("the guest runs %s", running)
	}
	d.run(0, d.on("restore", "x.yaml", "--allow-reboot")...)
}

// guestHang boots a kernel whose init exits, upon which it panics.
func guestHang(d guestDesk) {
	const hung = "Kernel panic"
	before := d.printed(hung)
	level := "hung: {kernel: " + d.oldKernel() + ", cmdline: rdinit=/bin/false}"
	d.writeBoots(level, "reboot_timeout: 30s")
	d.t.Log(d.run(3, d.on("x.yaml", "--allow-reboot")...).says("has not come back", "a power cycle boots its normal system").stderr)
	d.await("the kernel to hang", func() bool { return d.printed(hung) > before })
	d.powerCycle()
	d.writeBoots(level, "")
	d.run(0, d.on("restore", "x.yaml")...)
}

// guestSticky makes grubenv a sparse file on the way down, after every check.
// GRUB can then read the request but not clear it, and must not boot it.
func guestSticky(d guestDesk) {
	d.sh("cp /boot/grub/grubenv . && sudo systemd-run --remain-after-exit -p 'ExecStop=/usr/bin/truncate -s 16K /boot/grub/grubenv' true")
	d.writeBoots("old: {kernel: "+d.oldKernel()+", cmdline: hugepages=3}", "")
	d.run(1, d.on("x.yaml", "--allow-reboot")...).says("the host booted its normal system")
	d.sh("! grep -a next_entry /boot/grub/grubenv && sudo cp grubenv /boot/grub")
}

func guestConformance(d guestDesk) {
	test := exec.Command("go", "test", "-tags", "conformance", "-run", "Conformance", "-count=1", "-timeout=1h", "-v", ".")
	test.Env = append(os.Environ(), "RUNEXP_HOST=guest", "RUNEXP_SSH_CONFIG="+d.sshConfig, "RUNEXP_ALLOW_REBOOT=1")
	d.t.Log(d.exec(0, test).says("--- PASS: TestConformance/Reboot").stdout)
}
