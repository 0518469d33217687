/* For inputs that are turned: contiguous from row to row instead of along a row. The path's first
 * two axes are then columns and rows, cut into square tiles, and a group owns one tile.
 */
#include "engines/map/operands.cl"

typedef struct {
    positions corner;
    positions right;
    positions down;
    int columns; /* fewer than a side at the edges */
    int rows;
} tile;

INLINE tile find_tile(const walk *path, divisor tile_columns, divisor tile_rows, int side)
{
    position rest = get_group_id(0);
    position column = peel(&rest, tile_columns) * side;
    position row = peel(&rest, tile_rows) * side;

    tile found;
    found.right = row_step(path);
    found.down = walk_step(path, 1);
    found.corner = walk_offsets(path, 2, path->rank, rest);
    found.corner += column * found.right + row * found.down;
    found.columns = min((position)side, (position)path->axes[0].extent.value - column);
    found.rows = min((position)side, (position)path->axes[1].extent.value - row);
    return found;
}

INLINE positions tile_offsets(const tile *area, int row, int column)
{
    return area->corner + (position)row * area->down + (position)column * area->right;
}
