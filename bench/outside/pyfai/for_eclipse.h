/* pyFAI's kernels include this for an editor's sake. pyFAI drops the line, and ships no such file.
 */
