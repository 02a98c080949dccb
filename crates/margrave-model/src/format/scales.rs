//! The scales of columns as tensors. Each kind has its own, which list the columns that it covers.

use margrave::Scaling;
use margrave::internal::{ColumnScale, Warp, Warps};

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
        write_piecewise(name, &piecewise, tensors);
    }
}

/// Each scale is a column, its knots and its levels.
fn write_piecewise(name: &str, all: &[(u32, &Vec<f64>, &Vec<f64>)], tensors: &mut Writer) {
    tensors.put(&format!("{name}.piecewise.columns"), all.iter().map(|own| own.0));
    tensors.put(&format!("{name}.piecewise.sizes"), all.iter().map(|own| own.1.len() as u32));
    tensors.put(&format!("{name}.piecewise.knots"), all.iter().flat_map(|own| own.1).copied());
    tensors.put(&format!("{name}.piecewise.levels"), all.iter().flat_map(|own| own.2).copied());
}

pub(super) fn write_warps(Warps(warps): &Warps, tensors: &mut Writer) {
    let all = Vec::from_iter(warps.iter().map(|own| (own.column, &own.knots, &own.levels)));
    write_piecewise("warps", &all, tensors);
    tensors.put("warps.shares", warps.iter().map(|own| own.share));
}

pub(super) fn read_warps(tensors: &Reader) -> Result<Option<Warps>, Fault> {
    if !tensors.holds::<f64>("warps.shares") {
        return Ok(None);
    }
    let all = read_piecewise("warps", tensors)?;
    let shares = tensors.get_exactly("warps.shares", all.len())?;
    let warp = |((column, [knots, levels]), share): (Piecewise, f64)| Warp {
        column,
        knots,
        levels,
        share,
    };
    Ok(Some(Warps(all.into_iter().zip(shares).map(warp).collect())))
}

pub(super) fn read_scales(
    (name, scaling): (&str, Scaling),
    tensors: &Reader,
) -> Result<Vec<(u32, ColumnScale)>, Fault> {
    if scaling == Scaling::Quantile {
        let scale = |(column, [knots, levels]): (u32, [Vec<f64>; 2])| {
            (column, ColumnScale::Piecewise { knots, levels })
        };
        return Ok(read_piecewise(name, tensors)?.into_iter().map(scale).collect());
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

type Piecewise = (u32, [Vec<f64>; 2]);

fn read_piecewise(name: &str, tensors: &Reader) -> Result<Vec<Piecewise>, Fault> {
    let columns = tensors.get::<u32>(&format!("{name}.piecewise.columns"))?;
    let sizes = tensors.get_exactly::<u32>(&format!("{name}.piecewise.sizes"), columns.len())?;
    let total = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size as usize));
    let mut knots = tensors.get_exactly(&format!("{name}.piecewise.knots"), total)?.into_iter();
    let mut levels = tensors.get_exactly(&format!("{name}.piecewise.levels"), total)?.into_iter();
    let scales = sizes
        .into_iter()
        .map(|size| [&mut knots, &mut levels].map(|all| all.take(size as usize).collect()));
    Ok(columns.into_iter().zip(scales).collect())
}
