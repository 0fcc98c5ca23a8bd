/* Counts the ways to place queens, by backtracking. */
#include "../timed.h"

KERNEL int place(int *columns, int row, int side) {
    int ways = 0;
    if (row == side) return 1;
    for (int column = 0; column < side; column++) {
        int free = 1;
        for (int above = 0; above < row && free; above++) {
            int gap = columns[above] - column;
            free = gap != 0 && gap != row - above && gap != above - row;
        }
        if (free) columns[row] = column, ways += place(columns, row + 1, side);
    }
    return ways;
}

int columns[16];

int main(void) {
    return place(columns, 0, hidden(9));
}
