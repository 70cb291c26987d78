// Prints a perfd_perl_layout as the headers that it is compiled with have it.
#define PERL_NO_INLINE_FUNCTIONS
#include <EXTERN.h>
#include <perl.h>

#include "bpf/runtimes/perl_layout.h"

#define AT offsetof
#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)

SAME(PERFD_PERL_SV_FLAGS, AT(SV, sv_flags));
SAME(PERFD_PERL_SV_VALUE, AT(SV, sv_u));
SAME(PERFD_PERL_HEK_LENGTH, AT(HEK, hek_len));
SAME(PERFD_PERL_HEK_TEXT, AT(HEK, hek_key));
SAME(PERFD_PERL_TYPE_GV, SVt_PVGV);
SAME(PERFD_PERL_TYPE_CV, SVt_PVCV);
SAME(PERFD_PERL_IS_REFERENCE, SVf_ROK);
SAME(PERFD_PERL_CV_IS_XS, CVf_ISXSUB);
SAME(PERFD_PERL_CV_NAMED, CVf_NAMED);
SAME(PERFD_PERL_CV_LEXICAL, CVf_LEXICAL);
SAME(PERFD_PERL_CX_SORT, CXt_NULL);
SAME(PERFD_PERL_CX_SUB, CXt_SUB);
SAME(PERFD_PERL_CX_FORMAT, CXt_FORMAT);
SAME(PERFD_PERL_CX_EVAL, CXt_EVAL);
SAME(PERFD_PERL_CX_MULTICALL, CXp_MULTICALL);
#if PERL_VERSION >= 36
SAME(PERFD_PERL_CX_DEFER, CXt_DEFER);
SAME(PERFD_PERL_CX_EVAL_BLOCK, CXp_EVALBLOCK | CXp_TRY);
#else
SAME(PERFD_PERL_CX_EVAL_BLOCK & ~0x80, CXp_TRYBLOCK);
#endif
SAME(PERFD_PERL_STACK_SORT, PERLSI_SORT);

static const struct perfd_perl_layout layout = {
    .perl_sp = AT(PerlInterpreter, Istack_sp),
    .perl_op = AT(PerlInterpreter, Iop),
    .perl_cop = AT(PerlInterpreter, Icurcop),
    .perl_stack = AT(PerlInterpreter, Icurstack),
    .perl_stack_info = AT(PerlInterpreter, Icurstackinfo),
    .perl_compiling = AT(PerlInterpreter, Icompiling),
    .info_stack = AT(PERL_SI, si_stack),
    .info_contexts = AT(PERL_SI, si_cxstack),
    .info_previous = AT(PERL_SI, si_prev),
    .info_top = AT(PERL_SI, si_cxix),
    .info_type = AT(PERL_SI, si_type),
    .context_bytes = sizeof(PERL_CONTEXT),
    .context_cop = AT(PERL_CONTEXT, blk_oldcop),
    .context_return = AT(PERL_CONTEXT, blk_sub.retop),
    .context_cv = AT(PERL_CONTEXT, blk_sub.cv),
    .context_file = AT(PERL_CONTEXT, blk_eval.old_namesv),
    .op_type = AT(OP, op_targ) + sizeof(PADOFFSET),  // a bit field, which has no offset
    .cop_line = AT(COP, cop_line),
    .cop_file = AT(COP, cop_file),
    .cop_sequence = AT(COP, cop_seq),
    .cv_stash = AT(XPVCV, xcv_stash),
    .cv_start = AT(XPVCV, xcv_start_u),
    .cv_xsub = AT(XPVCV, xcv_root_u),
    .cv_gv = AT(XPVCV, xcv_gv_u),
    .cv_flags = AT(XPVCV, xcv_flags),
    .cv_depth = AT(XPVCV, xcv_depth),
    .gv_name = AT(XPVGV, xiv_u.xivu_namehek),
    .gv_stash = AT(XPVGV, xnv_u.xgv_stash),
    .gp_cv = AT(GP, gp_cv),
#if PERL_VERSION < 36
    .hv_max = AT(XPVHV, xhv_max),
    .hv_name = AT(struct xpvhv_aux, xhv_name_u),
    .hv_name_count = AT(struct xpvhv_aux, xhv_name_count),
#else
    .hv_name = AT(struct xpvhv_with_aux, xhv_aux.xhv_name_u),
    .hv_name_count = AT(struct xpvhv_with_aux, xhv_aux.xhv_name_count),
#endif
    .av_fill = AT(XPVAV, xav_fill),
    .op_nextstate = OP_NEXTSTATE,
    .op_dbstate = OP_DBSTATE,
    .op_entersub = OP_ENTERSUB,
    .op_sort = OP_SORT,
};

int main(void) {
  for (size_t i = 0; i < sizeof(layout) / 2; ++i) printf("%d ", ((const __u16*)&layout)[i]);
}
