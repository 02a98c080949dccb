//! The scales of columns as tensors. Each kind has its own, which list the columns that it covers.

use margrave::Scaling;
use margrave::internal::ColumnScale;

use super::Fault;
use super::container::{Reader, Writer};

pub(super) fn write_scales<'s>(
    (name, scaling): (&str, Scaling),
    scales: impl Iterator<Item = (u32, &'s ColumnScale)>,
    tensors: &mut Writer,
) {
    let (mut affine, mut piecewise) = (Vec::new(), Vec::new());
    for (column, scale) in scales {
        match scale {
            ColumnScale::Affine { centre, spread } => affine.push((column, *centre, *spread)),
            ColumnScale::Piecewise { knots, levels } => piecewise.push((column, knots, levels)),
        }
    }
    tensors.put(&format!("{name}.affine.columns"), affine.iter().map(|scale| scale.0));
    tensors.put(&format!("{name}.affine.centres"), affine.iter().map(|scale| scale.1));
    tensors.put(&format!("{name}.affine.spreads"), affine.iter().map(|scale| scale.2));
    if scaling == Scaling::Quantile {
        let scales = || piecewise.iter();
        tensors.put(&format!("{name}.piecewise.columns"), scales().map(|scale| scale.0));
        tensors.put(&format!("{name}.piecewise.sizes"), scales().map(|scale| scale.1.len() as u32));
        tensors
            .put(&format!("{name}.piecewise.knots"), scales().flat_map(|scale| scale.1).copied());
        tensors
            .put(&format!("{name}.piecewise.levels"), scales().flat_map(|scale| scale.2).copied());
    }
}

pub(super) fn read_scales(
    (name, scaling): (&str, Scaling),
    tensors: &Reader,
) -> Result<Vec<(u32, ColumnScale)>, Fault> {
    if scaling == Scaling::Quantile {
        return read_piecewise(name, tensors);
    }
    let columns = tensors.get::<u32>(&format!("{name}.affine.columns"))?;
    let centres = tensors.get_exactly(&format!("{name}.affine.centres"), columns.len())?;
    let spreads = tensors.get_exactly(&format!("{name}.affine.spreads"), columns.len())?;
    let scales = centres
        .into_iter()
        .zip(spreads)
        .map(|(centre, spread)| ColumnScale::Affine { centre, spread });
    Ok(columns.into_iter().zip(scales).collect())
}

fn read_piecewise(name: &str, tensors: &Reader) -> Result<Vec<(u32, ColumnScale)>, Fault> {
    let columns = tensors.get::<u32>(&format!("{name}.piecewise.columns"))?;
    let sizes = tensors.get_exactly::<u32>(&format!("{name}.piecewise.sizes"), columns.len())?;
    let total = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size as usize));
    let mut knots = tensors.get_exactly(&format!("{name}.piecewise.knots"), total)?.into_iter();
    let mut levels = tensors.get_exactly(&format!("{name}.piecewise.levels"), total)?.into_iter();
    let scales = sizes.into_iter().map(|size| ColumnScale::Piecewise {
        knots: knots.by_ref().take(size as usize).collect(),
        levels: levels.by_ref().take(size as usize).collect(),
    });
    Ok(columns.into_iter().zip(scales).collect())
}
