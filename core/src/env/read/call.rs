//! A command of a job script that runs a program: whether it is the launch, and what it gives the ranks.

use super::collector::{Collector, Found};
use super::launch::Kind;
use super::request::amount;
use super::script::{LAUNCHERS, SHAPE, file_name, is_program};
use super::spawner::Spawner;
use super::words::Word;
use super::{directives, inner_shell, names, shell};
use crate::env::gpu_mask::{CUDA, HIP, ROCR};
use crate::env::variables::Certainty;

/// What a launcher runs when it only does a chore on every node.
const CHORES: [&str; 10] =
    ["hostname", "nvidia-smi", "echo", "mkdir", "cp", "rm", "rsync", "tar", "ls", "date"];
/// Variables that must differ among tasks, and that a spawner sets or ignores.
const RANKS: [&str; 3] = ["RANK", "LOCAL_RANK", "NODE_RANK"];

/// What the command sets counts only if it is the job's launch.
pub(super) fn read(command: &[Word<'_>], line: u32, collector: &mut Collector<'_>) {
    let (call, assignments) = (shell::from_program(command), shell::assignments(command));
    let Some((program, arguments)) = call.split_first() else { return };
    if assignments.is_empty() && !is_program(&program.text) {
        return;
    }
    let launcher = LAUNCHERS.into_iter().find(|name| *name == file_name(&program.text));
    let is_srun = launcher == Some("srun");
    let options = if is_srun { directives::srun_options(arguments) } else { &[] };
    let spawner = Spawner::of(call);
    let kind = kind(launcher, arguments, spawner.as_ref());
    let is_nested = collector.script().depth > 0;

    let mut own: Vec<_> = assignments.iter().map(|assignment| assignment.found(SHAPE)).collect();
    if kind == Kind::Launcher {
        own.extend(spawner.as_ref().and_then(Spawner::master_address));
        own.extend(directives::of_step(options).filter(|_| !is_nested));
    }
    if kind >= Kind::Part {
        own.extend(spawner.iter().flat_map(Spawner::sizes));
    }
    let parameters = mca_parameters(if launcher.is_some() { arguments } else { &[] });
    own.extend(parameters.iter().map(|(name, word)| Found {
        certainty: word.certainty(),
        ..Found::known(SHAPE, name, &word.text, word.written)
    }));
    own.iter_mut().filter(|_| is_nested).for_each(|found| found.certainty = Certainty::Unknown);
    let mut own: Vec<_> = own.iter().filter_map(|found| collector.entry(found)).collect();
    own.extend(inner_shell::entries(call, is_nested, collector));
    // A loop or a function may run after the lines below it.
    let is_launch = collector.launch.offer(kind, own, kind >= Kind::Part && !is_nested);
    if is_srun {
        collector.take_directive(SHAPE);
    }

    let script = collector.script();
    let carried = script.node_index_in(call, line).filter(|carried| is_srun && carried.with_option);
    script.early_rank = script.early_rank.or(carried.map(|carried| (carried.index, carried.line)));
    script.launcher = if is_launch { launcher.or(script.launcher) } else { script.launcher.or(launcher) };
    if !is_launch {
        return;
    }
    script.is_solitary = kind == Kind::Step || spawner.as_ref().is_some_and(Spawner::is_standalone);
    script.ranks = launcher
        .filter(|_| !is_srun)
        .and_then(|launcher| ranks(launcher, arguments))
        .map(|ranks| (ranks, line));
    let is_on_every_node = kind == Kind::Launcher && !is_nested;
    let node_rank = spawner.as_ref().and_then(Spawner::node_rank).filter(|_| is_on_every_node);
    script.fixed_node_rank = node_rank.map(|rank| (rank, line));
    let has_literal_tasks =
        [("--ntasks", "-n"), ("--ntasks-per-node", "")].into_iter().all(|(long, short)| {
            directives::value(options, long, short).is_none_or(|(_, word)| word.expansions.is_empty())
        });
    let is_whole_step = is_srun && is_on_every_node;
    let workers = spawner.as_ref().and_then(Spawner::workers).filter(|_| is_whole_step && has_literal_tasks);
    script.workers = workers.map(|workers| (workers, line));
    let inherited = |name: &'static str| {
        let carried = match assignments.iter().rfind(|assignment| assignment.name == name) {
            Some(own) => script.node_index_in(std::slice::from_ref(own.word), line),
            None => script.carriers.get(name).copied().filter(|carried| carried.is_surely_exported),
        }?;
        // Each task's own shell may set it again.
        let may_be_reset = arguments[options.len()..]
            .iter()
            .any(|word| word.text.contains(&format!("{name}=")) || word.text.ends_with(".sh"));
        (is_whole_step && !may_be_reset).then_some((name, carried.index, carried.line))
    };
    let ranks = RANKS.into_iter().filter(|_| script.spawner.is_none());
    script.early_exports = ranks.chain([CUDA, ROCR, HIP]).filter_map(inherited).collect();
}

fn kind(launcher: Option<&str>, arguments: &[Word<'_>], spawner: Option<&Spawner<'_>>) -> Kind {
    let Some(launcher) = launcher else { return if spawner.is_some() { Kind::Part } else { Kind::Program } };
    let is_srun = launcher == "srun";
    let options = if is_srun { directives::srun_options(arguments) } else { arguments };
    let is_one = |long, short| directives::value(options, long, short).is_some_and(|(count, _)| count == "1");
    let is_on_one_node = if is_srun {
        is_one("--nodes", "-N") || is_one("--ntasks", "-n")
    } else {
        let is_local =
            |hosts: &Word<'_>| hosts.text.split(':').next() == Some("localhost") && !hosts.text.contains(',');
        let has_one_set = launcher == "jsrun" && is_one("--nrs", "-n");
        has_one_set
            || ranks(launcher, arguments) == Some(Some(1))
            || after(arguments, &["-H", "-host", "--host", "-hosts"]).is_some_and(is_local)
    };
    if arguments.get(options.len()).is_some_and(|program| CHORES.contains(&file_name(&program.text))) {
        Kind::Program
    } else if is_srun && directives::value(options, "--nodelist", "-w").is_some() {
        Kind::Part
    } else if !is_on_one_node {
        Kind::Launcher
    } else if spawner.is_some_and(Spawner::spans_nodes) {
        Kind::Part
    } else {
        Kind::Step
    }
}

/// The word after the first of these options.
fn after<'a>(arguments: &'a [Word<'a>], options: &[&str]) -> Option<&'a Word<'a>> {
    arguments.windows(2).find(|pair| options.contains(&&*pair[0].text)).map(|pair| &pair[1])
}

/// The world size, if the options decide it and not the scheduler. `None` inside is unknown.
fn ranks(launcher: &str, arguments: &[Word<'_>]) -> Option<Option<u32>> {
    const BY_NODE: [&str; 6] = ["-ppn", "--ppn", "-npernode", "--npernode", "-perhost", "-N"];
    // The program's own options start at its name.
    let own = &arguments[..arguments.iter().take_while(|word| !is_program(&word.text)).count()];
    let has_parts = arguments.iter().any(|word| word.text == ":");
    match after(own, &["-np", "-n", "--np"]) {
        _ if has_parts || launcher == "jsrun" => Some(None),
        Some(count) if ["$SLURM_NTASKS", "${SLURM_NTASKS}"].contains(&&*count.text) => None,
        Some(count) => Some(amount(&count.text)),
        None => own
            .iter()
            .any(|word| BY_NODE.contains(&&*word.text) || word.text.contains("ppr:"))
            .then_some(None),
    }
}

/// Open MPI's `--mca NAME VALUE`, as the variables that the ranks get.
fn mca_parameters<'a>(arguments: &'a [Word<'a>]) -> Vec<(String, &'a Word<'a>)> {
    let is_parameter =
        |it: &&[Word<'_>]| ["--mca", "-mca"].contains(&&*it[0].text) && names::is_valid(&it[1].text);
    arguments.windows(3).filter(is_parameter).map(|it| (format!("OMPI_MCA_{}", it[1].text), &it[2])).collect()
}
