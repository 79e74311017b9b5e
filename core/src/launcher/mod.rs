//! A plan in the words of a launcher. What a launcher cannot express is refused before the first byte.

mod erf;
mod jsrun;
mod lsf;
pub mod read;
mod resource_sets;

use std::io::{self, Write};

use crate::checks::Check;
use crate::plan::Plan;
use crate::plan::options::{not_among, words};
use crate::text::shell_word;
use crate::{Finding, Result};

/// Every launcher format, in the order that lists show them.
const LAUNCHERS: &[Launcher] = &[erf::LAUNCHER, jsrun::LAUNCHER, lsf::LAUNCHER];

pub(crate) fn checks() -> Vec<Check> {
    vec![erf::RESERVE_COUNTED, jsrun::CORES_PREDICTED, lsf::BINDS_NOTHING]
}

/// One way to start a plan's ranks.
#[derive(Clone, Copy, Debug)]
pub struct Launcher {
    name: &'static str,
    title: &'static str,
    express: for<'a> fn(&'a Plan, &Settings) -> Result<Launch<'a>>,
}

impl Launcher {
    /// Every launcher.
    pub fn all() -> &'static [Self] {
        LAUNCHERS
    }

    /// The launcher with this name.
    pub fn named(name: &str) -> Result<Self> {
        let found = LAUNCHERS.iter().find(|launcher| launcher.name.eq_ignore_ascii_case(name));
        let names = || LAUNCHERS.iter().map(Self::name).collect::<Vec<_>>().join(", ");
        found.copied().ok_or_else(|| not_among(name, &names()))
    }

    /// Its name as `--format` takes it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in a few words.
    pub fn title(&self) -> &'static str {
        self.title
    }

    /// The file and command that start the plan.
    pub fn express<'a>(&self, plan: &'a Plan, settings: &Settings) -> Result<Launch<'a>> {
        (self.express)(plan, settings)
    }
}

words! {
    /// How an ERF file numbers CPUs.
    CpuIndex {
        /// Without gaps over the threads that the job may use.
        Logical = "logical",
        /// As the OS does.
        Physical = "physical",
    }
}

/// Choices that concern a launcher and not the plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How an ERF file numbers CPUs.
    pub cpu_index: CpuIndex,
    /// Where the launcher's file will be saved; by default under the format's usual name.
    pub file_name: Option<String>,
    /// The program to start, with its arguments; by default `./app`.
    pub program: Vec<String>,
}

impl Settings {
    fn file_name(&self, usual: &str) -> String {
        self.file_name.clone().unwrap_or_else(|| usual.to_owned())
    }

    /// The program, quoted for a shell.
    fn program(&self) -> String {
        let words: Vec<_> = self.program.iter().map(|word| shell_word(word)).collect();
        if words.is_empty() { "./app".to_owned() } else { words.join(" ") }
    }
}

type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// What starts a plan: a command, and often a file that it reads.
pub struct Launch<'a> {
    file: Option<(String, Content<'a>)>,
    command: String,
    directives: Vec<String>,
    findings: Vec<Finding>,
}

impl Launch<'_> {
    /// The name under which the command expects the file, if there is one.
    pub fn file_name(&self) -> Option<&str> {
        self.file.as_ref().map(|(name, _)| name.as_str())
    }

    /// Streams the file or, for a launcher without one, the command.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.file {
            Some((_, content)) => content(out),
            None => writeln!(out, "{}", self.command),
        }
    }

    /// The shell command that starts the ranks.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The lines for a job script that ask the scheduler for what the plan needs.
    pub fn directives(&self) -> &[String] {
        &self.directives
    }

    /// What the user should know about this launcher's reading of the plan.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

#[cfg(test)]
impl Launch<'_> {
    fn text(&self) -> String {
        let mut bytes = Vec::new();
        self.write(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}
