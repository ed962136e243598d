//! A command that runs beside others, and whose output is shown when it has ended.

use crate::shell::{Result, spawn, target};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

pub struct Job {
    name: &'static str,
    child: Child,
    /// The file that has its output, in the target folder.
    log: PathBuf,
}

impl Job {
    pub fn start(name: &'static str, command: &mut Command) -> Result<Self> {
        let log = target().join(name).with_extension("log");
        let file = File::create(&log)?;
        let child = spawn(command.stdout(file.try_clone()?).stderr(file))?;
        Ok(Self { name, child, log })
    }

    /// Runs another of xtask's own commands, at the lowest priority.
    pub fn start_when_idle(name: &'static str, arguments: &[&str]) -> Result<Self> {
        let mut command = Command::new("nice");
        command.arg("--adjustment=19").arg(std::env::current_exe()?).args(arguments);
        Self::start(name, &mut command)
    }

    pub fn finish(mut self) -> Result {
        let status = self.child.wait()?;
        io::copy(&mut File::open(&self.log)?, &mut io::stdout())?;
        if status.success() { Ok(()) } else { Err(format!("{} failed: {status}", self.name).into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_fails_if_its_command_does() {
        let outcome = |program: &str| Job::start("test-of-jobs", &mut Command::new(program))?.finish();
        assert!(outcome("true").is_ok());
        assert_eq!(outcome("false").unwrap_err().to_string(), "test-of-jobs failed: exit status: 1");
    }
}
