//! What `run` gives a Linux program, and what it refuses to run.

use crate::formats::WORK;
use crate::machine::{Machine, Way};
use crate::native;
use crate::terminal::Terminal;
use pico_e2e::process::{Ran, Run, server};
use pico_e2e::sandbox::{Sandbox, is_walled_in};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

fn sh(sandbox: &Sandbox, options: &[&str], script: &str) -> Ran {
    sandbox.picodesk(["run"]).args(options).args(["/bin/sh", "--", "-c", script]).run()
}

fn write_program(sandbox: &Sandbox, path: &str, bytes: impl AsRef<[u8]>) {
    fs::set_permissions(sandbox.write(path, bytes), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn arguments_variables_streams_and_the_status_pass_through() {
    let sandbox = Sandbox::default();
    let script =
        r#"read line; echo "$line|$1|$GIVEN|${SECRET-unset}|$(id -u)|$HOME"; echo trouble >&2; exit 3"#;
    let mut command =
        sandbox.picodesk(["run", "--env", "GIVEN=a b", "/bin/sh", "--", "-c", script, "sh", "é  x"]);
    let ran = command.env("SECRET", "token").feed(b"typed\n");
    ran.failed(3, "trouble");
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "typed|é  x|a b|unset|1000|/data\n");
}

#[test]
fn each_thread_has_a_niceness_of_its_own_which_its_children_inherit() {
    let script = "import os, threading
def work():
    os.nice(5)
    child = threading.Thread(target=lambda: print(os.nice(0)))
    child.start()
    child.join()
worker = threading.Thread(target=work)
worker.start()
worker.join()
print(os.nice(0))";
    let sandbox = Sandbox::default();
    let ran = sandbox.picodesk(["run", "/usr/bin/python3", "--", "-S", "-c", script]).run();
    assert_eq!(ran.text(), "5\n0");
}

#[test]
fn a_process_has_its_niceness_until_it_is_waited_for() {
    let script = "import os
child = os.fork()
if child == 0:
    os.nice(3)
    os._exit(0)
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
print(os.getpriority(os.PRIO_PROCESS, child), os.sched_getscheduler(child))
os.waitpid(child, 0)
try:
    os.getpriority(os.PRIO_PROCESS, child)
except ProcessLookupError:
    print('gone')";
    let sandbox = Sandbox::default();
    let ran = sandbox.picodesk(["run", "/usr/bin/python3", "--", "-S", "-c", script]).run();
    assert_eq!(ran.text(), "3 0\ngone");
}

#[test]
fn relative_paths_mean_what_they_do_in_the_users_shell() {
    let sandbox = Sandbox::default();
    sandbox.write("project/src/note", "inside\n");
    sandbox.write("library/note", "beside\n");
    let run = |options: &[&str], script: &str| {
        let mut command = sandbox.picodesk(["--config", "../config.toml", "run"]);
        command
            .args(options)
            .args(["/bin/sh", "--", "-ec", script])
            .current_dir(sandbox.path("project"))
            .run()
            .text()
    };
    let here = sandbox.path("project").canonicalize().unwrap();
    assert_eq!(
        run(&["--dir", "."], "cat src/note; pwd -P; echo new > made"),
        format!("inside\n{}", here.display())
    );
    assert_eq!(sandbox.read("project/made"), b"new\n");
    assert_eq!(run(&["--dir", "src"], "cat src/note; ls"), "inside\nsrc");
    assert_eq!(run(&["--dir", "../library"], "cat ../library/note; ls"), "beside");
    assert_eq!(run(&["--dir", ".::/work"], "cat src/note; pwd"), "inside\n/work");
}

#[test]
fn a_read_only_folder_refuses_every_change() {
    let sandbox = Sandbox::default();
    sandbox.write("work/note", "kept");
    let script =
        "cd work; for change in 'touch new' 'rm note' 'chmod 600 note' 'mkdir new' 'truncate -s0 note'; do
                      $change 2>/dev/null && echo $change; done; cat note";
    assert_eq!(sh(&sandbox, &["--dir-ro", "work"], script).text(), "kept");
}

#[test]
fn a_program_sees_nothing_of_the_users() {
    let sandbox = Sandbox::default();
    let secret = sandbox.write("secret", "");
    let script = format!(
        "for path in '{}' /etc/shadow /etc/ssl/private /var/lib/dpkg /usr/bin/env; do test -e \"$path\" && echo $path; done
         touch /usr/bin/env 2>/dev/null || echo read-only",
        secret.display()
    );
    assert_eq!(sh(&sandbox, &[], &script).text(), "/usr/bin/env\nread-only");
}

#[test]
fn a_system_file_that_only_root_may_read_is_hidden_from_root_too() {
    if !is_walled_in() {
        return;
    }
    server("mount").args(["-t", "tmpfs", "-o", "mode=755", "none", "/usr/src"]).run().succeeded();
    for (path, mode) in [("/usr/src/public", 0o644), ("/usr/src/private", 0o640)] {
        fs::write(path, path).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    let script = "ls /usr/src; cat /usr/src/private 2>/dev/null || echo absent";
    assert_eq!(sh(&Sandbox::default(), &[], script).text(), "public\nabsent");
}

#[test]
fn a_program_from_elsewhere_is_shared_alone() {
    let sandbox = Sandbox::default();
    write_program(&sandbox, "work/script", "#!/bin/sh\necho $0; ls /app\n");
    sandbox.write("work/neighbour", "");
    assert_eq!(sandbox.picodesk(["run", "work/script"]).run().text(), "/app/script\nscript");
}

#[test]
fn a_program_keeps_the_name_of_the_link_that_it_was_run_by() {
    let sandbox = Sandbox::default();
    fs::create_dir(sandbox.path("work")).unwrap();
    symlink("/bin/sh", sandbox.path("work/alias")).unwrap();
    let said =
        sandbox.picodesk(["run", "--dir", "work::/work", "work/alias", "--", "-c", "echo $0"]).run().text();
    assert_eq!(said, "/work/alias");
}

#[test]
fn a_script_runs_as_an_editor_on_windows_saves_it() {
    let sandbox = Sandbox::default();
    sandbox.write("script.py", "\u{feff}#!/usr/bin/env python3\r\nimport sys\r\nprint(sys.argv[1:])\r\n");
    assert_eq!(sandbox.picodesk(["run", "script.py", "one"]).run().text(), "['one']");
}

#[test]
fn another_root_takes_the_place_of_this_machines() {
    let machine = Machine::new(Way::Run);
    machine.build_native(native::STATIC);
    fs::create_dir(machine.path("work/bin")).unwrap();
    // On the host, this link leads nowhere.
    symlink("/native", machine.path("work/bin/tool")).unwrap();
    for program in ["/bin/tool", "work/bin/tool"] {
        assert_eq!(machine.picodesk(["run", "--root", "work", program]).run().text(), WORK);
    }
    let ran = machine.picodesk(["run", "--root", "work", "/usr/bin/env"]).run();
    assert!(ran.status != 0 && ran.stdout.is_empty(), "the host's libraries are not there: {}", ran.stderr);
}

#[test]
fn a_program_on_a_terminal_is_told_its_kind() {
    let sandbox = Sandbox::default();
    let command = sandbox.picodesk(["run", "/bin/sh", "--", "-c", "test -t 1 && echo \"<$TERM>\""]);
    Terminal::start(&command).answer("", "<xterm>");
}

#[test]
fn a_program_that_takes_too_much_memory_is_stopped() {
    let ran = sh(&Sandbox::default(), &["--memory", "64MiB"], "head -c 1G /dev/zero | tail -n 1");
    ran.failed(134, "memory");
}

#[test]
fn the_second_program_needs_only_picodesk_itself() {
    let sandbox = Sandbox::default();
    let program_of_a_run = || {
        let mut running = sandbox.picodesk(["run", "/bin/cat"]).start();
        assert_eq!(running.ask("echo"), "echo");
        fs::read_link(format!("/proc/{}/exe", running.child.id())).unwrap()
    };
    assert!(program_of_a_run().ends_with("picodesk-tools"));
    assert!(program_of_a_run().ends_with("picodesk"));
    for damage in ["for boot in *.boot; do echo damaged > $boot; done", "rm *.runtime"] {
        Command::new("sh")
            .args(["-c", damage])
            .current_dir(sandbox.path("home/compiled-from"))
            .run()
            .succeeded();
        assert!(program_of_a_run().ends_with("picodesk-tools"));
    }
}

#[test]
fn a_file_that_can_not_run_is_refused_with_the_cause() {
    let sandbox = Sandbox::default();
    let program = fs::read("/usr/bin/env").unwrap();
    let with = |at: usize, byte: u8| [&program[..at], &[byte], &program[at + 1..]].concat();
    for (bytes, cause) in [
        (b"plain text".to_vec(), "not a WebAssembly file, a Linux program, or a script"),
        (b"#!\n".to_vec(), "names no program"),
        (program[..10].to_vec(), "cut short"),
        (with(18, 183), "a program for 64-bit Arm"),
        (with(4, 1), "a program for 32-bit x86"),
        (with(16, 1), "not a program"),
    ] {
        write_program(&sandbox, "file", bytes);
        sandbox.picodesk(["run", "file"]).run().refused(cause);
    }
    sandbox.write("plain", &program);
    sandbox.picodesk(["run", "plain"]).run().refused("chmod +x");
    sandbox.picodesk(["run", "--root", "absent", "/bin/sh"]).run().refused("can't open the folder absent");
    sandbox
        .picodesk(["run", "--root", "."])
        .arg(pico_e2e::app("probe"))
        .run()
        .refused("only for Linux programs");
}
