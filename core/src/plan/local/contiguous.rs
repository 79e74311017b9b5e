//! The best layout in which every rank has one run of cores, by dynamic programming over where runs start.

use super::cores::{Choice, Isolation, Merit, Part};

/// Beyond this many ranks times spare cores, the search alone decides.
const MOST_STATES: usize = 1 << 19;

/// The best way to place a rank and those after it.
#[derive(Clone, Copy)]
struct Best {
    merit: Merit,
    /// How many cores stay idle before the rank.
    gap: usize,
    /// The gap that the next rank starts looking from, and whether the two share an L3.
    next: (usize, bool),
}

/// `None` if runs cannot meet the needs. Among equals, runs start as low as they can.
pub(super) fn best(part: &Part<'_>) -> Option<Choice> {
    let (cores, width) = (&part.cores, part.width as usize);
    let near: Vec<Vec<u32>> = part
        .classes
        .iter()
        .map(|class| running_count(cores.iter().map(|core| core.cpus.intersects(&class.near))))
        .collect();
    let reach: Vec<Vec<u32>> = part
        .classes
        .iter()
        .map(|class| running_count(cores.iter().map(|core| core.cpus.intersects(&class.reach))))
        .collect();
    let numa_changes = running_count(cores.windows(2).map(|pair| pair[0].numa != pair[1].numa));
    let unknown_l3 = running_count(cores.iter().map(|core| core.l3.is_none()));
    let mut l3_end = vec![cores.len(); cores.len()];
    for core in (0..cores.len() - 1).rev() {
        l3_end[core] = if cores[core].l3 == cores[core + 1].l3 { l3_end[core + 1] } else { core + 1 };
    }

    // Ranks follow the middle of their near cores.
    let mut classes: Vec<usize> = (0..part.classes.len()).collect();
    classes.sort_by_key(|&class| {
        near[class].partition_point(|&n| n == 0)
            + near[class].partition_point(|&n| n < near[class][cores.len()])
    });
    let ranks: Vec<usize> = classes
        .iter()
        .flat_map(|&class| std::iter::repeat_n(class, part.classes[class].count as usize))
        .collect();
    let gaps = cores.len() - ranks.len() * width + 1;
    if ranks.len() * gaps > MOST_STATES {
        return None;
    }

    // By rank, by the least gap allowed, and by whether it shares an L3 with the rank before it.
    let mut table: Vec<Vec<[Option<Best>; 2]>> = vec![vec![[None; 2]; gaps + 1]; ranks.len()];
    for (rank, &class) in ranks.iter().enumerate().rev() {
        for gap in (0..gaps).rev() {
            let (start, end) = (rank * width + gap, (rank + 1) * width + gap);
            let near_cores = near[class][end] - near[class][start];
            let is_allowed =
                near_cores >= part.near_width && reach[class][end] - reach[class][start] == part.width;
            let spans = numa_changes[end - 1] > numa_changes[start];
            let next_l3_gap = (gap + l3_end[end - 1] - end).min(gaps);
            for shares_before in [false, true] {
                let mut best = table[rank][gap + 1][usize::from(shares_before)];
                for next in [(next_l3_gap, false), (gap, true)].into_iter().filter(|_| is_allowed) {
                    let rest = match table.get(rank + 1) {
                        Some(later) => later[next.0][usize::from(next.1)].map(|best| best.merit),
                        None => Some(Merit::default()),
                    };
                    let shares = shares_before || next.1 || unknown_l3[end] > unknown_l3[start];
                    let merit = rest.map(|rest| {
                        rest + Merit { isolation: Isolation::of_ranks(1, shares, spans), near_cores }
                    });
                    if let Some(merit) = merit.filter(|&merit| best.is_none_or(|best| merit >= best.merit)) {
                        best = Some(Best { merit, gap, next });
                    }
                }
                table[rank][gap][usize::from(shares_before)] = best;
            }
        }
    }

    let mut choice = vec![Vec::new(); part.classes.len()];
    let mut from = (0, false);
    for (rank, &class) in ranks.iter().enumerate() {
        let best = table[rank][from.0][usize::from(from.1)]?;
        choice[class].push((rank * width + best.gap..).take(width).collect());
        from = best.next;
    }
    Some(choice)
}

/// How many flags are set before each place.
fn running_count(flags: impl Iterator<Item = bool>) -> Vec<u32> {
    let mut counts = vec![0];
    flags.for_each(|flag| counts.push(counts[counts.len() - 1] + u32::from(flag)));
    counts
}
