/* A chain's launch has all the groups of all its steps. Each takes a ticket as it starts, which
 * says what group of what step it is, and waits until the earlier steps' groups have finished.
 * Those hold lower tickets, so they have started. No group waits for one that is not resident, and
 * so it does not matter what else the device is running.
 *
 * Both counters wrap to zero at the last group, ready for the next launch. */
#include "frame.h"

#include "layout.h"
#include "link.h"

_Static_assert(offsetof(hn_chain_table, finished) == 128 &&
                   offsetof(hn_chain_table, records) == 256 && sizeof(hn_chain_word) == 16 &&
                   offsetof(hn_chain_header, groups) == 16 &&
                   offsetof(hn_chain_header, running) == 28 &&
                   offsetof(hn_chain_header, ranges) == 32,
               "the PTX below has these offsets");

static const char take_ticket[] =
    ".reg .pred %yes, %leads;\n"
    ".reg .b32 %item, %last, %ticket, %at, %step, %kernel, %earlier;\n"
    ".reg .b32 %items, %ranges, %group<3>, %groups<3>, %lanes;\n"
    ".reg .b64 %table, %place, %value, %buffer, %first, %next, %end;\n"
    ".shared .align 8 .b32 chain_ticket[2];\n"
    "ld.param.u64 %table, [chain_table];\n"
    "mov.u32 %item, %tid.x;\n"
    "setp.eq.u32 %leads, %item, 0;\n"
    "@!%leads bra chain_has_ticket;\n"
    "mov.u32 %last, %nctaid.x;\n"
    "sub.u32 %last, %last, 1;\n"
    "atom.relaxed.gpu.global.inc.u32 %ticket, [%table], %last;\n"
    "mad.wide.u32 %place, %ticket, 4, %table;\n"
    "ld.global.u32 %at, [%place+256];\n"
    "st.shared.v2.u32 [chain_ticket], {%ticket, %at};\n"
    "chain_has_ticket:\n"
    "bar.sync 0;\n"
    "ld.shared.v2.u32 {%ticket, %at}, [chain_ticket];\n";

/* The buffers lie side by side among the arguments. */
static const char copy_record[] = "mad.wide.u32 %first, %at, 1, %table;\n"
                                  "mov.u32 %at, %item;\n"
                                  "chain_copy:\n"
                                  "setp.ge.u32 %yes, %at, %words;\n"
                                  "@%yes bra chain_copied;\n"
                                  "mad.wide.u32 %place, %at, 16, %first;\n"
                                  "ld.global.v2.u64 {%value, %buffer}, [%place];\n"
                                  "mov.u64 %place, chain_buffer0;\n"
                                  "mad.lo.u64 %place, %buffer, 8, %place;\n"
                                  "ld.param.u64 %buffer, [%place];\n"
                                  "add.u64 %value, %value, %buffer;\n"
                                  "mov.u64 %place, chain_words;\n"
                                  "mad.wide.u32 %place, %at, 8, %place;\n"
                                  "st.shared.u64 [%place], %value;\n"
                                  "mov.u32 %step, %ntid.x;\n"
                                  "add.u32 %at, %at, %step;\n"
                                  "bra chain_copy;\n"
                                  "chain_copied:\n"
                                  "bar.sync 0;\n"
                                  "ld.shared.v4.u32 {%kernel, %items, %earlier, %ranges}, "
                                  "[chain_words];\n"
                                  "ld.shared.v2.u32 {%groups0, %groups1}, [chain_words+16];\n"
                                  "ld.shared.u32 %groups2, [chain_words+24];\n"
                                  "sub.u32 %ticket, %ticket, %earlier;\n"
                                  "rem.u32 %group0, %ticket, %groups0;\n"
                                  "div.u32 %at, %ticket, %groups0;\n"
                                  "rem.u32 %group1, %at, %groups1;\n"
                                  "div.u32 %group2, %at, %groups1;\n";

/* The step's work-items take turns at the ranges, by 64 bytes. */
static const char prefetch[] = "mad.lo.u32 %at, %ticket, %step, %item;\n"
                               "mul.lo.u32 %step, %step, %groups0;\n"
                               "mul.lo.u32 %step, %step, %groups1;\n"
                               "mul.lo.u32 %step, %step, %groups2;\n"
                               "mov.u64 %place, chain_words;\n"
                               "chain_range:\n"
                               "setp.eq.u32 %yes, %ranges, 0;\n"
                               "@%yes bra chain_fetched;\n"
                               "ld.shared.v2.u64 {%first, %end}, [%place+32];\n"
                               "add.u64 %place, %place, 16;\n"
                               "sub.u32 %ranges, %ranges, 1;\n"
                               "add.u64 %end, %end, %first;\n"
                               "mad.wide.u32 %next, %at, 64, %first;\n"
                               "chain_fetch:\n"
                               "setp.ge.u64 %yes, %next, %end;\n"
                               "@%yes bra chain_range;\n"
                               "prefetch.global.L2 [%next];\n"
                               "mad.wide.u32 %next, %step, 64, %next;\n"
                               "bra chain_fetch;\n"
                               "chain_fetched:\n";

/* It gives up after some seconds, and fails the launch. Work-items that the step does not need then
 * leave, and the kernel's barriers do not count them. */
static const char wait[] = "@!%leads bra chain_waited;\n"
                           "mov.u32 %step, 0x1000000;\n"
                           "chain_wait:\n"
                           "ld.acquire.gpu.global.u32 %at, [%table+128];\n"
                           "setp.ge.u32 %yes, %at, %earlier;\n"
                           "@%yes bra chain_waited;\n"
                           "sub.u32 %step, %step, 1;\n"
                           "setp.ne.u32 %yes, %step, 0;\n"
                           "@%yes bra chain_wait;\n"
                           "trap;\n"
                           "chain_waited:\n"
                           "bar.sync 0;\n"
                           "setp.ge.u32 %yes, %item, %items;\n"
                           "@%yes ret;\n";

/* Work-items come here at different times, so a barrier would meet the kernel's own. The last to
 * come releases the writes of all. */
static const char finish[] = "chain_done:\n"
                             "activemask.b32 %lanes;\n"
                             "bar.warp.sync %lanes;\n"
                             "mov.u32 %at, %lanemask_lt;\n"
                             "and.b32 %at, %at, %lanes;\n"
                             "setp.ne.u32 %yes, %at, 0;\n"
                             "@%yes ret;\n"
                             "popc.b32 %lanes, %lanes;\n"
                             "neg.s32 %at, %lanes;\n"
                             "atom.acq_rel.cta.shared.add.u32 %at, [chain_words+28], %at;\n"
                             "setp.ne.u32 %yes, %at, %lanes;\n"
                             "@%yes ret;\n"
                             "ld.param.u64 %table, [chain_table];\n"
                             "mov.u32 %last, %nctaid.x;\n"
                             "sub.u32 %last, %last, 1;\n"
                             "red.release.gpu.global.inc.u32 [%table+128], %last;\n"
                             "ret;\n";

void hn_write_frame(hn_writer *out, const hn_frame *frame, const char *kernels)
{
    hn_write(out, ".entry " HN_CHAIN_KERNEL "(.param .u64 .ptr .global .align 16 chain_table");
    for (int at = 0; at < HN_CHAIN_BUFFERS; at++)
        hn_write(out, ",\n.param .u64 .ptr .global .align 1 chain_buffer%d", at);
    hn_write(out,
             ")\n.maxnreg 128\n{\n"
             ".shared .align 16 .b64 chain_words[%zu];\n"
             ".shared .align 128 .b8 chain_local[%zu];\n"
             ".reg .b32 %%words;\nmov.u32 %%words, %zu;\n",
             frame->record_words, frame->local_bytes + 1, frame->record_words);
    hn_write(out, "%s%smov.u32 %%step, %%ntid.x;\n%s%s", take_ticket, copy_record, prefetch, wait);
    for (int at = 1; at < frame->kernel_count; at++)
        hn_write(out, "setp.eq.u32 %%yes, %%kernel, %d;\n@%%yes bra.uni chain_kernel%d;\n", at, at);
    hn_write(out, "%s%s}\n", kernels, finish);
}
