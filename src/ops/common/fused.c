#include "fused.h"

hone_status hn_check_members_apart(const hone_problem *problem, int input, int output)
{
    for (int writer = 0; writer < HN_MEMBERS; writer++)
        for (int reader = 0; reader < HN_MEMBERS; reader++)
            if (writer != reader &&
                hone_in_place(problem, hn_of_member(writer, output), hn_of_member(reader, input)))
                return hone_reject(problem, "y%d overwrites an input of member %d", writer, reader);
    return HONE_OK;
}
