//! The commands. Each has a file with its flags and its `run`.

mod check;
mod compare;
mod count;
mod env;
mod exec;
mod explain;
mod generate;
mod hosts;
mod node;
mod plan;
mod probe;
mod setting;
mod transports;
mod verify;
mod whereami;

use clap::{ArgMatches, Args, Subcommand};
use rankplan_core::{Error, Finding, Result, Severity};

#[derive(Subcommand)]
pub enum Command {
    Plan(Box<plan::Plan>),
    Check(Box<check::Check>),
    Exec(Box<exec::Exec>),
    Whereami(whereami::Whereami),
    Verify(verify::Verify),
    Node(node::Node),
    Probe(probe::Probe),
    Compare(compare::Compare),
    Env(env::Env),
    Count(count::Count),
    Setting(setting::Setting),
    Transports(transports::Transports),
    Hosts(hosts::Hosts),
    Explain(explain::Explain),
    Generate(generate::Generate),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::Plan(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Exec(command) => command.run(),
            Self::Whereami(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Node(command) => command.run(),
            Self::Probe(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Env(command) => command.run(),
            Self::Count(command) => command.run(),
            Self::Setting(command) => command.run(),
            Self::Transports(command) => command.run(),
            Self::Hosts(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Generate(command) => command.run(),
        }
    }
}

/// Refuses `-` for two inputs, since the second would find standard input used up.
pub fn require_one_standard_input(arguments: &ArgMatches) -> Result<()> {
    const INPUTS: [&str; 8] = ["file", "files", "sources", "node", "plan", "devices", "hostfile", "env"];
    let Some((_, command)) = arguments.subcommand() else { return Ok(()) };
    let inputs = command.ids().map(clap::Id::as_str).filter(|id| INPUTS.contains(id));
    match inputs.filter_map(|id| command.get_raw(id)).flatten().filter(|&value| value == "-").count() {
        0 | 1 => Ok(()),
        _ => Err(Error::new("only one input can be standard input").with_hint("save the other to a file")),
    }
}

/// How a command that could do its work ended.
pub enum Outcome {
    Done,
    FoundProblems,
}

/// The flag of every command whose exit status reports findings.
#[derive(Args)]
pub struct Strictness {
    /// Exit with 1 on warnings too, not only on errors
    #[arg(long)]
    strict: bool,
}

impl Strictness {
    pub fn outcome(&self, findings: &[Finding]) -> Outcome {
        let mildest = if self.strict { Severity::Warning } else { Severity::Error };
        if findings.iter().any(|finding| finding.severity <= mildest) {
            Outcome::FoundProblems
        } else {
            Outcome::Done
        }
    }
}
