/* Included before each source, so that functions' addresses are taken relative to the code and not from a
 * GOT. */
#pragma once
#pragma GCC visibility push(hidden)
