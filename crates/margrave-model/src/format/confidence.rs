//! What a tuned model keeps of its held-out predictions, as a header and tensors.

use margrave::internal::{Confidence, Novelty};

use super::Fault;
use super::container::{Reader, Writer};
use super::features::{read_matrix, write_matrix};
use super::header;

pub(super) fn write(own: &Confidence, tensors: &mut Writer) -> header::Confidence {
    tensors.put("confidence.offsets", own.offsets.iter().copied());
    tensors
        .put("confidence.nonconformities", own.ranges.iter().flat_map(|range| &range.1).copied());
    let sample = own.novelty.as_ref().map(|novelty| {
        tensors.put("confidence.distances", novelty.distances.iter().copied());
        write_matrix("confidence.sample", &novelty.sample, tensors)
    });
    header::Confidence {
        sample,
        ranges: own.ranges.iter().map(|range| (range.0, range.1.len())).collect(),
        slope: own.slope.into(),
        of_probabilities: own.of_probabilities,
    }
}

/// `classes` is the number of the model's.
pub(super) fn read(
    stored: header::Confidence,
    classes: usize,
    tensors: &Reader,
) -> Result<Confidence, Fault> {
    let total = stored.ranges.iter().fold(0, |sum: usize, range| sum.saturating_add(range.1));
    let mut all = tensors.get_exactly("confidence.nonconformities", total)?.into_iter();
    let novelty = |form| {
        let sample = read_matrix("confidence.sample", form, tensors)?;
        Ok::<_, Fault>(Novelty { sample, distances: tensors.get("confidence.distances")? })
    };
    let own = Confidence {
        novelty: stored.sample.as_ref().map(novelty).transpose()?,
        ranges: stored
            .ranges
            .iter()
            .map(|&(start, rows)| (start, all.by_ref().take(rows).collect()))
            .collect(),
        slope: stored.slope.get(),
        offsets: tensors.get("confidence.offsets")?,
        of_probabilities: stored.of_probabilities,
    };
    if own.is_sound(classes) {
        Ok(own)
    } else {
        Err(Fault::Damaged("its held-out predictions do not fit it".into()))
    }
}
