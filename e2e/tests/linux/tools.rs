//! Everyday programs, doing their everyday work.

use crate::machine::{Machine, Way};
use crate::terminal::Terminal;
use pico_e2e::process::{self, Run};
use pico_e2e::{top, traffic};
use std::fs;
use std::io::{BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Makes a module with a function's name, and in it a test for each way that is listed.
macro_rules! in_ways {
    ($name:ident, $($test:ident: $way:expr),*) => {
        mod $name {
            use super::*;

            $(#[test]
            fn $test() {
                super::$name(Machine::new($way));
            })*
        }
    };
}

macro_rules! in_each_way {
    ($name:ident, $set:literal) => {
        in_ways!($name, natively: Way::Native, by_run: Way::Run, from_a_link: Way::Link($set));
    };
}

in_each_way!(bash_runs_pipelines_and_subshells, "bash");
in_each_way!(bash_stops_a_job_at_control_z, "bash");
in_each_way!(vim_saves_an_edit, "vim");
in_each_way!(git_commits_in_a_clone_made_over_https, "git");
in_each_way!(make_and_gcc_build_a_program, "gcc");
in_each_way!(sqlite_survives_kills, "sqlite3");
in_ways!(curl_obeys_the_network_permission, by_run: Way::Run, from_a_link: Way::Link("curl"));

fn bash_runs_pipelines_and_subshells(machine: Machine) {
    let script = r#"
        seq 20000 | grep 7 | sort -rn | tail -n 2 | tr '\n' ' '
        value=outer; (value=inner; cd /; echo -n "$value "); echo $value
        cat <(echo substituted) - <<< "$(echo "nested $(echo twice)")"
        yes | head -n 1 || echo "${PIPESTATUS[*]}"
        sleep 600 & kill $!; wait $! || echo $?
        trap 'echo trapped' USR1; kill -USR1 $$
        mkfifo "${pipe:=$(mktemp -u)}"; echo through > $pipe & cat $pipe; rm $pipe
        echo kept > file; ln -s file link; chmod 600 link; stat -Lc '%a %s' link
    "#;
    let expected = "17 7 inner outer\nsubstituted\nnested twice\ny\n141 0\n143\ntrapped\nthrough\n600 5";
    assert_eq!(machine.bash(script).text(), expected);
    assert_eq!(machine.read("work/link"), b"kept\n");
}

fn bash_stops_a_job_at_control_z(machine: Machine) {
    let mut terminal = Terminal::start(&machine.command(&["PS1=ready> ", "bash", "--norc", "-i"]));
    terminal.answer("", "ready> ");
    terminal.answer("sh -c 'echo job-$((1+1)); read word; echo got-$word; exec cat'\r", "job-2");
    terminal.answer("\x1a", "Stopped");
    terminal.answer("echo status-$?\r", "status-148");
    terminal.answer("fg\r", "exec cat");
    terminal.answer("again\r", "got-again");
    terminal.answer("\x03", "ready> ");
    terminal.answer("echo status-$?\r", "status-130");
    assert_eq!(terminal.finish("exit 7\r"), Some(7));
}

fn vim_saves_an_edit(machine: Machine) {
    let note = machine.write("work/note", "first\nsecond\n");
    fs::set_permissions(&note, fs::Permissions::from_mode(0o640)).unwrap();
    let mut terminal = Terminal::start(&machine.command(&["vim", "-N", "-u", "NONE", "-i", "NONE", "note"]));
    terminal.answer("", "second");
    terminal.answer("ddpothird\x1b:%!tr a-z A-Z\r", "THIRD");
    assert_eq!(terminal.finish(":wq\r"), Some(0));
    assert_eq!(machine.read("work/note"), b"SECOND\nFIRST\nTHIRD\n");
    assert_eq!(fs::metadata(note).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(machine.path("work")).unwrap().count(), 1, "the swap file has gone");
}

fn git_commits_in_a_clone_made_over_https(mut machine: Machine) {
    const GIT: &str = "git -c user.name=A -c user.email=a@demo.test";
    let on_host = |machine: &Machine, script: &str| {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(machine.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.run().text()
    };
    let publish = format!(
        "git init -q source; cd source; seq 9999 > numbers; echo true > script; chmod +x script; ln -s numbers link
         git add .; {GIT} commit -qm first; git gc -q; git clone -q --bare . ../www/repo; git -C ../www/repo update-server-info"
    );
    on_host(&machine, &publish);
    machine.write("work/root.pem", machine.read("tls.pem"));
    machine.permit("internet");
    let mut url = machine.web_server();
    if machine.way == Way::Native {
        // Only a container asks the test's own DNS server.
        url = url.replace("origin.test", "127.0.0.1");
    }
    let script = format!(
        "git -c http.sslCAInfo=root.pem clone -q {url}repo; cd repo; echo more >> numbers; {GIT} commit -qam second; git gc -q"
    );
    machine.bash(&script).succeeded();
    let check =
        "cd work/repo; git fsck --strict; git status --short; test -x script -a -L link; git log --format=%s";
    assert_eq!(on_host(&machine, check), "second\nfirst");
}

fn make_and_gcc_build_a_program(machine: Machine) {
    fs::copy(top().join("e2e/programs/native.c"), machine.path("work/native.c")).unwrap();
    machine.write("work/other.c", "int other;\n");
    machine.write("work/Makefile", "CC = gcc\nLDLIBS = -pthread\nnative: native.o other.o\n");
    let said = machine.bash("make -s -j2; make -q; ./native").text();
    assert_eq!(said, crate::formats::WORK);
    assert_eq!(Command::new(machine.path("work/native")).run().text(), said);
}

fn sqlite_survives_kills(machine: Machine) {
    const TRANSFER: &str =
        "begin; insert into t values (5, randomblob(9000)); insert into t values (-5, ''); commit;";
    let database = if matches!(machine.way, Way::Link(_)) { "/data/ledger" } else { "ledger" };
    let mut acknowledged = 0;
    for round in 0..4 {
        let mut sqlite = machine.command(&["sqlite3", "-batch", database]).start();
        let mode = if round < 2 { "delete" } else { "wal" };
        assert_eq!(sqlite.ask(&format!("pragma journal_mode = {mode};")), mode);
        assert_eq!(
            sqlite.ask("create table if not exists t(amount, padding); pragma integrity_check;"),
            "ok"
        );
        let found = sqlite.ask(&format!("select total(amount), count(*) >= {acknowledged} from t;"));
        assert_eq!(found, "0.0|1", "in round {round}");
        for _ in 0..200 {
            sqlite.say(&format!("{TRANSFER} select count(*) from t;"));
        }
        for _ in 0..10 + round {
            acknowledged = sqlite.line().parse().unwrap();
        }
        machine.containers().into_iter().for_each(process::kill);
        drop(sqlite);
        machine.settle();
    }
    let check = format!("pragma integrity_check; select total(amount), count(*) >= {acknowledged} from t;");
    assert_eq!(machine.command(&["sqlite3", database, &check]).run().text(), "ok\n0.0|1");
}

fn curl_obeys_the_network_permission(mut machine: Machine) {
    const COULD_NOT_CONNECT: i32 = 7;
    let calls = Arc::new(AtomicUsize::new(0));
    let serve = |address: &str| {
        let calls = calls.clone();
        traffic::serve(address, move |mut stream| {
            calls.fetch_add(1, Ordering::SeqCst);
            pico_e2e::origin::read_head(&mut BufReader::new(&stream)).unwrap();
            stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nhello").unwrap();
        })
    };
    // The config's `net.allow` makes the first count as the Internet.
    let servers = [serve("127.0.0.1:0"), serve("127.0.0.2:0")];
    for (network, reaches) in [("off", [false, false]), ("internet", [true, false]), ("local", [true, true])]
    {
        machine.permit(network);
        for (server, is_reached) in servers.iter().zip(reaches) {
            let ran = machine.command(&["curl", "-sS", &format!("http://{server}/")]).run();
            let expected = if is_reached { (0, &b"hello"[..]) } else { (COULD_NOT_CONNECT, &b""[..]) };
            assert_eq!((ran.status, &ran.stdout[..]), expected, "{network}, {server}: {}", ran.stderr);
            assert_eq!(calls.swap(0, Ordering::SeqCst), usize::from(is_reached));
        }
    }
}
