//! What a model does with error bars, as tensors.

use margrave::internal::{Component, ErrorBars, Mixture};
use margrave::{ErrorsMode, Scaling};

use super::Fault;
use super::container::{Reader, Writer};
use super::scales::{read_scales, write_scales};

pub(super) fn write(bars: &ErrorBars, scaling: Scaling, tensors: &mut Writer) {
    tensors.put_sizes("errors.of", &bars.of);
    tensors.put("errors.sizes", bars.sizes.concat());
    write_scales(("errors.logs", scaling), (0..).zip(&bars.log_scales), tensors);
    for (at, (features, mixture)) in bars.mixtures.iter().enumerate() {
        tensors.put_sizes(&format!("errors.{at}.features"), features);
        tensors.put(&format!("errors.{at}.units"), mixture.units.concat());
        let flat = |each: &Component| [&[each.share], &each.mean[..], &each.covariance].concat();
        tensors.put(&format!("errors.{at}.components"), mixture.components.iter().flat_map(flat));
    }
}

/// The model checks that the parts fit each other.
pub(super) fn read(scaling: Scaling, tensors: &Reader) -> Result<Option<ErrorBars>, Fault> {
    if !tensors.holds::<u64>("errors.of") {
        return Ok(None);
    }
    let stored = (0..).take_while(|at| tensors.holds::<u64>(&format!("errors.{at}.features")));
    let mixtures: Vec<_> = stored.map(|at| read_mixture(at, tensors)).collect::<Result<_, _>>()?;
    let log_scales = Vec::from_iter(
        read_scales(("errors.logs", scaling), tensors)?.into_iter().map(|each| each.1),
    );
    Ok(Some(ErrorBars {
        mode: match (mixtures.is_empty(), log_scales.is_empty()) {
            (true, true) => ErrorsMode::None,
            (false, true) => ErrorsMode::Shrink,
            (true, false) => ErrorsMode::Add,
            (false, false) => ErrorsMode::Both,
        },
        of: tensors.get_sizes("errors.of")?,
        sizes: tensors.get("errors.sizes")?.as_chunks().0.to_vec(),
        log_scales,
        mixtures,
    }))
}

fn read_mixture(at: usize, tensors: &Reader) -> Result<(Vec<usize>, Mixture), Fault> {
    let features = tensors.get_sizes(&format!("errors.{at}.features"))?;
    let width = features.len();
    let component = |flat: &[f64]| Component {
        share: flat[0],
        mean: flat[1..=width].to_vec(),
        covariance: flat[1 + width..].to_vec(),
    };
    let flat = tensors.get(&format!("errors.{at}.components"))?;
    let components =
        flat.chunks_exact(1 + width + width.saturating_mul(width + 1) / 2).map(component).collect();
    let units = tensors.get(&format!("errors.{at}.units"))?.as_chunks().0.to_vec();
    Ok((features, Mixture { units, components }))
}
