//! Allow-lists of system calls, with Landlock as a second wall.

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetError, Scope};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch,
};
use std::collections::BTreeMap;
use std::io;

/// The system calls that a process keeps. Each entry lists the argument patterns allowed; none means any.
#[derive(Default)]
pub struct Filter(BTreeMap<i64, Vec<(u8, SeccompCmpOp, u64)>>);

impl Filter {
    pub fn allow(mut self, calls: &[i64]) -> Self {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
        self
    }

    /// Allows `call` when the low 32 bits of an argument are one of `values`.
    pub fn allow_values(self, call: i64, argument: u8, values: &[u64]) -> Self {
        values.iter().fold(self, |filter, &value| filter.allow_when(call, argument, SeccompCmpOp::Eq, value))
    }

    pub fn allow_masked(self, call: i64, argument: u8, mask: u64, value: u64) -> Self {
        self.allow_when(call, argument, SeccompCmpOp::MaskedEq(mask), value)
    }

    /// How many system calls are allowed.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// From now on, any other call kills the process.
    pub fn enforce_or_die(self) -> io::Result<()> {
        self.enforce(SeccompAction::KillProcess)
    }

    /// From now on, any other call fails with `ENOSYS`, which libraries that only probe can live with.
    pub fn enforce_or_fail(self) -> io::Result<()> {
        self.enforce(SeccompAction::Errno(libc::ENOSYS as u32))
    }

    fn allow_when(mut self, call: i64, argument: u8, operator: SeccompCmpOp, value: u64) -> Self {
        self.0.entry(call).or_default().push((argument, operator, value));
        self
    }

    fn enforce(self, otherwise: SeccompAction) -> io::Result<()> {
        let program = self.compile(otherwise).map_err(io::Error::other)?;
        let applied = seccompiler::apply_filter_all_threads(&program).map_err(io::Error::other);
        // Freeing could make the allocator return memory with a call that is now forbidden.
        std::mem::forget(program);
        applied
    }

    /// The program first checks the architecture, so 32-bit calls are refused as well.
    fn compile(self, otherwise: SeccompAction) -> Result<BpfProgram, seccompiler::BackendError> {
        let mut rules = BTreeMap::new();
        for (call, patterns) in self.0 {
            let alternatives = patterns.into_iter().map(|(argument, operator, value)| {
                SeccompRule::new(vec![SeccompCondition::new(
                    argument,
                    SeccompCmpArgLen::Dword,
                    operator,
                    value,
                )?])
            });
            rules.insert(call, alternatives.collect::<Result<_, _>>()?);
        }
        SeccompFilter::new(rules, otherwise, SeccompAction::Allow, TargetArch::x86_64)?.try_into()
    }
}

/// Denies this thread and its future ones every path, and TCP unless `keep_network`, where Linux can.
///
/// The filters allow no `open` either, so an older kernel loses only the second wall.
pub fn forbid_files(keep_network: bool) -> io::Result<()> {
    let restrict = || -> Result<(), RulesetError> {
        let abi = ABI::V6;
        let mut rules =
            Ruleset::default().handle_access(AccessFs::from_all(abi))?.scope(Scope::from_all(abi))?;
        if !keep_network {
            rules = rules.handle_access(AccessNet::from_all(abi))?;
        }
        rules.create()?.restrict_self().map(drop)
    };
    restrict().map_err(io::Error::other)
}
