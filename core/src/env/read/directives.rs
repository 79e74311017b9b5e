//! What a job script asks of its scheduler. Slurm's options become the variables that it will set.

use super::Line;
use super::collector::{Collector, Found};
use super::script::{IgnoredDirective, SHAPE};
use super::words::{self, Word};
use crate::env::scheduler::Scheduler;
use crate::env::variables::Certainty;

const MARKS: [(&str, Scheduler); 6] = [
    ("#SBATCH", Scheduler::Slurm),
    ("#BSUB", Scheduler::Lsf),
    ("#PBS", Scheduler::Pbs),
    ("#$", Scheduler::Sge),
    ("#COBALT", Scheduler::Cobalt),
    ("#flux:", Scheduler::Flux),
];

/// Long option, short option, variable.
const SLURM_OPTIONS: [(&str, &str, &str); 11] = [
    ("--nodes", "-N", "SLURM_JOB_NUM_NODES"),
    ("--ntasks", "-n", "SLURM_NTASKS"),
    ("--ntasks-per-node", "", "SLURM_NTASKS_PER_NODE"),
    ("--tasks-per-node", "", "SLURM_NTASKS_PER_NODE"),
    ("--cpus-per-task", "-c", "SLURM_CPUS_PER_TASK"),
    ("--gpus", "-G", "SLURM_GPUS"),
    ("--gpus-per-node", "", "SLURM_GPUS_PER_NODE"),
    ("--gpus-per-task", "", "SLURM_GPUS_PER_TASK"),
    ("--gpu-bind", "", "SLURM_GPU_BIND"),
    ("--tres-bind", "", "SLURM_TRES_BIND"),
    ("--gres", "", "SLURM_GRES"),
];

/// The scheduler that a line is meant for, in any letter case.
pub(super) fn scheduler_of(line: &str) -> Option<Scheduler> {
    let (mark, rest) = line.split_once([' ', '\t'])?;
    let (_, scheduler) = MARKS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(mark))?;
    rest.trim_start().starts_with('-').then_some(scheduler)
}

pub(super) fn read(line: &Line<'_>, collector: &mut Collector<'_>) {
    let Some(scheduler) = scheduler_of(line.text) else { return };
    collector.take_directive(SHAPE);
    let number = collector.line_of(line.text);
    let script = collector.script();
    script.scheduler.get_or_insert(scheduler);
    let (mark, options) = line.text.split_once([' ', '\t']).unwrap_or_default();
    let statement = words::statement(options);
    let words =
        statement.as_ref().and_then(|statement| statement.commands.first()).map_or(&[][..], |words| words);
    let value_of = |long, short| value(words, long, short).map(|(text, _)| text);
    let nodes = match scheduler {
        Scheduler::Slurm => {
            let reason = if mark == "#SBATCH" { "follows the first command" } else { "is not in capitals" };
            if mark != "#SBATCH" || script.has_command {
                return script.ignored_directives.push(IgnoredDirective { line: number, reason });
            }
            return predict(words, collector, |variable| variable);
        }
        Scheduler::Lsf => value_of("-nnodes", "").and_then(|count| count.parse().ok()),
        Scheduler::Pbs => value_of("", "-l").and_then(pbs_nodes),
        Scheduler::Cobalt => value_of("--nodecount", "-n").and_then(|count| count.parse().ok()),
        Scheduler::Flux => value_of("--nodes", "-N").and_then(|count| count.parse().ok()),
        Scheduler::Sge => None,
    };
    if let Some(nodes) = nodes.filter(|&nodes| nodes > 0) {
        script.nodes = Some((nodes, format!("{mark} on line {number}")));
    }
}

/// The options of an `srun` line, which override the job's.
pub(super) fn read_srun(arguments: &[Word<'_>], collector: &mut Collector<'_>) {
    // They end at the program: the first word that is neither an option nor the value of one.
    let takes_value = |word: &Word<'_>| {
        let is_short = word.text.len() == 2 && !["-l", "-u", "-v", "-K", "-O", "-Q"].contains(&&*word.text);
        word.text.starts_with('-') && (is_short || SLURM_OPTIONS.iter().any(|option| option.0 == word.text))
    };
    let is_program =
        |&at: &usize| !arguments[at].text.starts_with('-') && (at == 0 || !takes_value(&arguments[at - 1]));
    let options = &arguments[..(0..arguments.len()).find(is_program).unwrap_or(arguments.len())];
    // A step on one node of the job is a chore, such as finding an address or starting a server.
    if value(options, "--nodelist", "-w").is_none()
        && value(options, "--nodes", "-N").is_none_or(|(nodes, _)| nodes != "1")
    {
        predict(options, collector, |variable| match variable {
            "SLURM_CPUS_PER_TASK" => "SRUN_CPUS_PER_TASK",
            "SLURM_JOB_NUM_NODES" => "SLURM_STEP_NUM_NODES",
            other => other,
        });
    }
}

fn predict(options: &[Word<'_>], collector: &mut Collector<'_>, rename: fn(&'static str) -> &'static str) {
    for (long, short, variable) in SLURM_OPTIONS {
        let Some((text, word)) = value(options, long, short) else { continue };
        let found = Found::known(SHAPE, rename(variable), text, word.written);
        if word.expansions.is_empty() {
            collector.assign(Found { certainty: Certainty::Predicted, ..found });
        } else if !text.contains("SLURM_") || found.name == "SRUN_CPUS_PER_TASK" {
            collector.assign(Found { certainty: Certainty::Unknown, ..found });
        }
    }
}

/// The value in `--long=value`, `--long value`, `-s value` or `-svalue`, and the word that holds it.
fn value<'a>(words: &'a [Word<'a>], long: &str, short: &str) -> Option<(&'a str, &'a Word<'a>)> {
    words.iter().enumerate().rev().find_map(|(at, word)| {
        let after = |option: &str| word.text.strip_prefix(option).filter(|_| !option.is_empty());
        match after(long).filter(|rest| rest.is_empty() || rest.starts_with('=')).or_else(|| after(short))? {
            "" => words.get(at + 1).map(|next| (&*next.text, next)),
            rest => Some((rest.trim_start_matches('='), word)),
        }
    })
}

/// `select=2:ncpus=4+1:ngpus=2` or `nodes=3:ppn=8`, among other resources.
fn pbs_nodes(resources: &str) -> Option<u32> {
    let chunks =
        resources.split(',').find_map(|item| item.strip_prefix("select=").or(item.strip_prefix("nodes=")))?;
    chunks.split('+').try_fold(0u32, |sum, chunk| sum.checked_add(chunk.split(':').next()?.parse().ok()?))
}
