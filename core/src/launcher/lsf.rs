//! LSF itself: the file for `bsub -hostfile`, and the `#BSUB` lines of systems with jsrun.

use std::fmt::Write as _;

use super::{Launch, Launcher, Settings};
use crate::checks::Check;
use crate::plan::{Layout, Plan};
use crate::text::shell_word;
use crate::{Error, Result, Severity};

pub(super) const LAUNCHER: Launcher = Launcher { name: "lsf-hostfile", title: "LSF host file", express };

pub(super) const BINDS_NOTHING: Check = Check::new(
    "hostfile-binds-nothing",
    Severity::Note,
    "A host file for bsub says which hosts the job gets, with a slot for each rank. It has no field for cores \
     or GPUs.",
    "start the ranks with a launcher's format, or with `rankplan exec`, to bind them",
);

fn express<'a>(plan: &'a Plan, settings: &Settings) -> Result<Launch<'a>> {
    if plan.relative_hosts {
        return Err(Error::new("an LSF host file needs the names of the hosts").with_hint(format!(
            "pass --hosts, or let LSF choose them: `bsub -x -n {} -R \"span[ptile={}]\"`",
            plan.rank_count(),
            plan.shares[0].ranks
        )));
    }
    let name = settings.file_name("job.hosts");
    let command = format!("bsub -hostfile {} {}", shell_word(&name), settings.program());
    let mut directives = vec![format!("#BSUB -hostfile {}", shell_word(&name)), "#BSUB -x".to_owned()];
    // The plan numbers GPUs across the whole node, so the job must own them all.
    let in_use = plan.layouts.iter().filter(|layout| layout.seats.iter().any(|seat| !seat.gpus.is_empty()));
    if let Some(gpus) = in_use.map(|layout| layout.node.gpus().len()).min() {
        directives.push(format!("#BSUB -gpu \"num={gpus}:mode=shared:j_exclusive=yes\""));
    }
    let content = |out: &mut dyn std::io::Write| {
        // A line for each run of ranks on one host keeps their order.
        let mut later_hosts = plan.ranks().skip(1).map(|rank| rank.host_position);
        let mut slots = 0;
        plan.write_ranks(out, |text, rank| {
            slots += 1;
            if later_hosts.next() != Some(rank.host_position) {
                let _ = writeln!(text, "{} {}", rank.host(), std::mem::take(&mut slots));
            }
        })
    };
    let findings =
        vec![BINDS_NOTHING.finding("this file chooses hosts; it does not bind ranks to cores or GPUs")];
    Ok(Launch { file: Some((name, Box::new(content))), command, directives, findings })
}

/// The threads of each core that the job must be given. LSF offers 1, 2 and 4.
pub(super) fn smt_level(layout: &Layout) -> u32 {
    layout.smt.next_power_of_two().min(layout.node.threads_per_core())
}

/// jsrun's logical numbers hold only at the SMT level that these lines ask for.
pub(super) fn jsrun_directives(plan: &Plan) -> Vec<String> {
    let mps = plan.layouts.iter().any(Layout::shares_gpus).then(|| "gpumps".to_owned());
    let smt = plan
        .layouts
        .iter()
        .find(|layout| layout.node.threads_per_core() > 1)
        .map(|layout| format!("smt{}", smt_level(layout)));
    // Only one -alloc_flags counts, so they go together.
    let flags = mps.into_iter().chain(smt).collect::<Vec<_>>().join(" ");
    let flags = (!flags.is_empty()).then(|| format!("#BSUB -alloc_flags \"{flags}\""));
    [format!("#BSUB -nnodes {}", plan.host_count())].into_iter().chain(flags).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::plan;

    #[test]
    fn the_host_file_follows_the_order_of_the_ranks() {
        let file = |distribution: &str| {
            let plan =
                plan("lassen", "a:3,b:2", |options| options.distribution = distribution.parse().unwrap());
            express(&plan, &Settings::default()).unwrap().text()
        };
        assert_eq!(file("block"), "a 3\nb 2\n");
        assert_eq!(file("plane=2"), "a 2\nb 2\na 1\n");
    }

    #[test]
    fn shared_gpus_ask_for_mps_in_the_same_flag() {
        let plan = plan("summit", "a:12,b:12", |options| options.smt = Some(1));
        assert_eq!(jsrun_directives(&plan), ["#BSUB -nnodes 2", "#BSUB -alloc_flags \"gpumps smt1\""]);
    }
}
