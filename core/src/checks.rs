//! The catalogue of checks: why each exists and how to fix what it finds.

use std::collections::BTreeMap;

use crate::text::did_you_mean;
use crate::{Error, Finding, Report, Result, Severity, Table, document};

/// One kind of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The name that findings, `--ignore` and `rankplan explain` use.
    pub id: &'static str,
    /// The usual severity of its findings.
    pub severity: Severity,
    /// What goes wrong, and why.
    pub why: &'static str,
    /// What to do about it.
    pub fix: &'static str,
    /// An input that the check reports, where a few lines can show one.
    pub fires_on: Option<&'static str>,
    /// A look-alike that it leaves alone.
    pub quiet_on: Option<&'static str>,
}

impl Check {
    pub(crate) const fn new(
        id: &'static str,
        severity: Severity,
        why: &'static str,
        fix: &'static str,
    ) -> Self {
        Self { id, severity, why, fix, fires_on: None, quiet_on: None }
    }

    pub(crate) const fn with_examples(mut self, fires_on: &'static str, quiet_on: &'static str) -> Self {
        self.fires_on = Some(fires_on);
        self.quiet_on = Some(quiet_on);
        self
    }

    /// A finding with this check's severity, and its fix as the hint.
    pub(crate) fn finding(&self, message: impl Into<String>) -> Finding {
        Finding {
            check: self.id.to_owned(),
            severity: self.severity,
            message: message.into(),
            hint: self.fix.to_owned(),
            variables: Vec::new(),
            input: None,
            line: None,
        }
    }

    /// The reason, the fix and the examples.
    pub fn report(&self) -> Report {
        let mut table = Table::new(format!("{} ({})", self.id, self.severity), ["Topic", "Text"]);
        table.push(["Why", &paragraph(self.why)]);
        table.push(["Fix", &paragraph(self.fix)]);
        for (topic, example) in [("Fires on", self.fires_on), ("Quiet on", self.quiet_on)] {
            if let Some(example) = example {
                table.push([topic, example]);
            }
        }
        let mut report = Report::default();
        report.table(table);
        report
    }

    /// The same as one line of JSON.
    pub fn to_json(&self) -> String {
        document::to_json("rankplan.check/1", self)
    }
}

/// Text in lines that fit a terminal.
fn paragraph(text: &str) -> String {
    const WIDTH: usize = 72;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

/// Every check with its fix, in a table for each area.
pub fn report() -> Report {
    let mut report = Report::default();
    for (area, checks) in by_area() {
        let mut table = Table::new(area, ["Check", "Severity", "Fix"]);
        for check in checks {
            table.push([check.id, &check.severity.to_string(), &paragraph(check.fix)]);
        }
        report.table(table);
    }
    report
}

/// Every check in full, as one line of JSON.
pub fn to_json() -> String {
    document::to_json("rankplan.checks/1", BTreeMap::from([("checks", all())]))
}

/// Every check, under the title of its area.
pub fn by_area() -> Vec<(&'static str, Vec<Check>)> {
    vec![
        ("Hosts", crate::hosts::checks()),
        ("Nodes", crate::node::checks()),
        ("Plans", crate::plan::checks()),
        ("Launchers", crate::launcher::checks()),
        ("Environment", crate::env::checks()),
        ("Transports", crate::ucx::checks()),
    ]
}

fn all() -> Vec<Check> {
    by_area().into_iter().flat_map(|(_, checks)| checks).collect()
}

/// The check with this id.
pub fn find(id: &str) -> Result<Check> {
    let all = all();
    all.iter().find(|check| check.id.eq_ignore_ascii_case(id)).copied().ok_or_else(|| {
        let guess = did_you_mean(id, all.iter().map(|check| check.id));
        Error::new(format!("there is no check named {}", crate::text::quoted(id)))
            .with_hint(format!("{guess}`rankplan explain` lists them all"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_unique() {
        let mut seen = std::collections::BTreeSet::new();
        for check in super::all() {
            assert!(seen.insert(check.id), "{} is listed twice", check.id);
        }
    }
}
