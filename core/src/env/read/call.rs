//! A command of a job script that runs a program: whether it is the launch, and what it gives the ranks.

use super::collector::{Collector, Found};
use super::launch::Kind;
use super::script::{LAUNCHERS, SHAPE, file_name, is_program};
use super::spawner::Spawner;
use super::words::Word;
use super::{directives, inner_shell, mpirun, shell};
use crate::env::gpu_mask::{CUDA, HIP, ROCR};
use crate::env::variables::Certainty;

/// What a launcher runs when it only does a chore on every node.
const CHORES: [&str; 14] = [
    "cd",
    "mv",
    "pkill",
    "sleep",
    "hostname",
    "nvidia-smi",
    "echo",
    "mkdir",
    "cp",
    "rm",
    "rsync",
    "tar",
    "ls",
    "date",
];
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
    // By itself, only the first node may call itself localhost.
    let is_on_a_later_node = spawner.as_ref().and_then(Spawner::node_rank) > Some(0);
    own.extend(
        spawner
            .as_ref()
            .and_then(Spawner::master_address)
            .filter(|_| kind == Kind::Launcher || is_on_a_later_node),
    );
    if kind == Kind::Launcher {
        own.extend(directives::of_step(options).filter(|_| !is_nested));
    }
    if kind >= Kind::Part {
        own.extend(spawner.iter().flat_map(Spawner::sizes));
    }
    let parameters = mpirun::mca_parameters(if launcher.is_some() { arguments } else { &[] });
    own.extend(parameters.iter().map(|(name, word)| Found {
        certainty: word.certainty(),
        ..Found::known(SHAPE, name, &word.text, word.written)
    }));
    own.iter_mut().filter(|_| is_nested).for_each(|found| found.certainty = Certainty::Unknown);
    let mut own: Vec<_> = own.iter().filter_map(|found| collector.entry(found)).collect();
    own.extend(inner_shell::entries(call, is_nested, collector));
    // A loop or a function may run after the lines below it.
    let is_launch = collector.launch.offer(kind, own, kind >= Kind::Part && !is_nested);
    if launcher.is_some() || spawner.is_some() {
        collector.take_directive(SHAPE);
    }

    let script = collector.script();
    // Each task's own shell expands Slurm's indexes anew, but not the copies that the batch shell exported.
    let inner = inner_shell::commands(call);
    let is_reset = |words: &&Vec<Word<'_>>| {
        shell::assignments(words).iter().any(|it| script.carriers.contains_key(it.name))
    };
    let in_task = inner
        .iter()
        .take_while(|words| !is_reset(words))
        .filter_map(|words| script.node_index_in(words, line))
        .find(|it| it.is_surely_exported && it.with_option);
    let may_be_dynamic =
        script.names_dynamic_rendezvous || spawner.as_ref().is_some_and(|it| !it.is_static());
    let carried = script
        .node_index_in(call, line)
        .filter(|carried| carried.with_option)
        .or(in_task)
        .filter(|_| is_srun && !may_be_dynamic);
    script.early_rank = script.early_rank.or(carried.map(|carried| (carried.index, carried.line)));
    script.launcher = if is_launch { launcher.or(script.launcher) } else { script.launcher.or(launcher) };
    if !is_launch {
        return;
    }
    script.is_solitary = kind == Kind::Step
        || spawner.as_ref().is_some_and(|it| {
            it.is_standalone()
                || (launcher.is_none()
                    && !is_nested
                    && it.torchrun_nodes() == Some(1)
                    && script.scheduler.is_none())
        });
    let mpi = launcher.filter(|_| !is_srun);
    let ranks = match &spawner {
        Some(spawner) => spawner.world_size(),
        None => mpi.and_then(|launcher| mpirun::ranks(launcher, arguments)),
    };
    script.ranks = ranks.map(|ranks| (ranks, line));
    script.overrides_world_size = spawner.is_some() && ranks.is_some();
    if let Some(hosts) = mpi.and_then(|_| mpirun::hosts(arguments)).filter(|_| script.scheduler.is_none()) {
        script.nodes = Some((hosts.len() as u32, format!("the hosts on line {line}")));
    }
    script.sets_tasks = directives::value(options, "--ntasks", "-n").is_some()
        && directives::value(options, "--ntasks-per-node", "").is_none();
    let is_started_once = launcher.is_none() && !is_nested && !program.is_conditional;
    script.lone_spawner = spawner
        .as_ref()
        .and_then(Spawner::torchrun_nodes)
        .filter(|&nodes| is_started_once && nodes > 1)
        .map(|nodes| (nodes, line));
    let is_on_every_node = kind == Kind::Launcher && !is_nested;
    let node_rank =
        spawner.as_ref().and_then(Spawner::node_rank).filter(|_| is_on_every_node && !may_be_dynamic);
    script.fixed_node_rank = node_rank.map(|rank| (rank, line));
    let has_literal_tasks =
        [("--ntasks", "-n"), ("--ntasks-per-node", "")].into_iter().all(|(long, short)| {
            directives::value(options, long, short).is_none_or(|(_, word)| word.expansions.is_empty())
        });
    // More options may hide in a variable, and a task's own shell may start nothing.
    let after_options = &arguments[options.len()..];
    let has_literal_tasks = has_literal_tasks
        && after_options.first().is_none_or(|word| !word.text.starts_with('$'))
        && !inner_shell::branches(&inner);
    let is_whole_step = is_srun && is_on_every_node;
    let workers = spawner.as_ref().and_then(Spawner::workers).filter(|_| is_whole_step && has_literal_tasks);
    script.workers = workers.map(|workers| (workers, line));
    let inherited = |name: &'static str| {
        let carried = match assignments.iter().rfind(|assignment| assignment.name == name) {
            Some(own) => script.node_index_in(std::slice::from_ref(own.word), line),
            None => script.carriers.get(name).copied().filter(|carried| carried.is_surely_exported),
        }?;
        // Each task's own shell may set it again.
        let may_be_reset = after_options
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
        let has_one_set = launcher == "jsrun" && is_one("--nrs", "-n");
        has_one_set
            || mpirun::ranks(launcher, arguments) == Some(Some(1))
            || mpirun::hosts(arguments).is_some_and(|hosts| hosts == ["localhost"].into())
    };
    let is_chore =
        |words: &[Word<'_>]| words.first().is_some_and(|program| CHORES.contains(&file_name(&program.text)));
    let inner = inner_shell::commands(arguments);
    if is_chore(&arguments[options.len()..])
        || (!inner.is_empty() && inner.iter().all(|command| is_chore(command)))
    {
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
